// Chromium does the same to a worker whose first message comes soon enough, and which never finishes with it.

if (navigator.locks) navigator.locks.request = () => new Promise(() => undefined);
