// Package dashboard serves the files of the dashboard. They hold no data, and so need no login: the
// page calls the API, as any client does. The scripts are plain modules, with no build step. Begin
// with assets/app.js. Their tests run in a real browser, and are in testing/production.
package dashboard

import (
	"embed"
	"net/http"
)

//go:embed assets
var files embed.FS

// contentSecurityPolicy lets the page load from and call only the controller, and has the browser
// refuse to parse any string as markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

// ServePage serves the dashboard's one page.
func ServePage(w http.ResponseWriter, r *http.Request) {
	serveFile(w, r, "page.html")
}

// ServeAsset serves the file that the route's wildcard {name} names.
func ServeAsset(w http.ResponseWriter, r *http.Request) {
	serveFile(w, r, r.PathValue("name"))
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, "assets/"+name)
}
