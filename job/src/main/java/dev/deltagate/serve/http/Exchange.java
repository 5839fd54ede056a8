package dev.deltagate.serve.http;

import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** A request that has been let in, and the means to answer it. */
public record Exchange(
    Request request,
    Response response,
    Callback callback,
    Clients clients,
    Access access,
    Grant grant,
    QueryString parameters) {}
