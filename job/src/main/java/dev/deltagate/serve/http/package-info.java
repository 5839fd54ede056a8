/**
 * Who may read, and the routes for rows and changes. No thread waits for a client: a {@link
 * dev.deltagate.serve.http.Responder} writes a little whenever its socket has room and its copy has
 * news.
 */
package dev.deltagate.serve.http;
