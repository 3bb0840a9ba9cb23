// Loads the other modules. A browser drops its requests whenever a network interface of its host comes or goes, as one
// does with each machine on a local bridge. It never fetches a module again that has failed, so this reloads the page.

const retryDelay = 1000;

import('./app.js').catch(error => {
  document.getElementById('loading').textContent = `The dashboard has not loaded, and will try again. ${error.message}`;
  setTimeout(() => location.reload(), retryDelay);
});
