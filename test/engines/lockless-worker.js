import "./lose-lock-requests.js";
import "./worker.js";
