/* Sends profiles by the call push.v1.PusherService/Push of Pyroscope's Connect API. */
#pragma once

#include "cli/export/pprof.h"
#include "cli/export/sample_labels.h"
#include "cli/push/http.h"
#include "lib/nettrace/chunk_name.h"

/* Set `http` but for its URL and headers, and zero the rest. */
struct pyroscope {
    struct http_settings http;
    struct map labels; /* from a name to its text, which is the caller's */
    uint64_t retry_after_s;

    struct buf url;
    struct buf tenant_header;
    const char *headers[5];
    struct http_client *client;
};

/* A later one replaces an earlier one, and an empty value leaves the label out. */
bool pyroscope_set_label(struct pyroscope *server, struct span name, const char *value,
                         struct error *error);
/* What samples may have beside the labels that are set. The caller releases it. */
struct sample_labeller pyroscope_labeller(const struct pyroscope *server);
/* Checks the URL and the tenant, which may be NULL. */
bool pyroscope_set_address(struct pyroscope *server, const char *url, const char *tenant,
                           struct error *error);
bool pyroscope_open(struct pyroscope *server, struct error *error);

enum delivery {
    DELIVERY_DONE,
    DELIVERY_REFUSED, /* for good, because of what this profile is */
    DELIVERY_FAILED,  /* it may work later */
};

/*
 * Appends the request. `identity` tells the profile from every other, and a
 * repeated one gets the same id. A request could hold several, but the server then stores those
 * that it likes and answers with one error, which does not say whose it is.
 */
void pyroscope_put_request(struct buf *out, const struct pyroscope *server,
                           struct pprof_profile profile, const struct chunk_name *source,
                           const char *identity);
/* Unless it is done, `error` says why. */
enum delivery pyroscope_judge(struct http_exchange *exchange, struct error *error);
void pyroscope_release(struct pyroscope *server);
