// scripts/bundle-report.js makes this module from the `page` folder and uPlot.

export const script: string;
export const style: string;
