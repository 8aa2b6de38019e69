#include "base/libraries.h"
#include "views/server/server.h"

struct error *server_start(struct server *server, unsigned port)
{
    (void)server, (void)port;
    return library_require(LIBRARY_MICROHTTPD);
}

void server_run(struct server *server, void (*on_ready)(const struct server *server))
{
    (void)server, (void)on_ready;
}

void server_stop(struct server *server)
{
    (void)server;
}
