// A worker's timer keeps time in a background tab, where the page's own may fire only once a minute.
setInterval(() => postMessage(null), 1000);
