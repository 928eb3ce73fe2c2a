#include "cli/push/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/base/authorities.h"
#include "config/words.h"
#include "lib/base/file.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    REQUEST_TIMEOUT_S = 30,
    REPLY_KEPT = 4096,
    SECRET_LIMIT = 16384,
};

struct http_client {
    struct http_settings settings;
    CURL *handle; /* which each request copies */
    CURLM *pool;  /* it keeps the connections */
    struct curl_slist *headers;
    struct buf ca_file;
};

struct transfer {
    CURL *handle;
    char trouble[CURL_ERROR_SIZE];
};

static size_t keep_start(char *bytes, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_put(body, bytes, MIN(size * count, REPLY_KEPT - body->size));
    return size * count;
}

static bool set_text(struct http_client *client, CURLoption option, const char *text)
{
    return !text || curl_easy_setopt(client->handle, option, text) == CURLE_OK;
}

static bool set_number(struct http_client *client, CURLoption option, long number)
{
    return curl_easy_setopt(client->handle, option, number) == CURLE_OK;
}

static bool configure(struct http_client *client)
{
    const struct http_settings *settings = &client->settings;
    for (const char *const *header = settings->headers; header && *header; header++) {
        struct curl_slist *longer = curl_slist_append(client->headers, *header);
        if (!longer)
            return false;
        client->headers = longer;
    }
    bool has_secret = settings->secret || settings->secret_file;
    /* With --ca-file, that alone is trusted. */
    if (settings->ca_file)
        curl_easy_setopt(client->handle, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(client->handle, CURLOPT_HTTPHEADER, client->headers) == CURLE_OK &&
           curl_easy_setopt(client->handle, CURLOPT_WRITEFUNCTION, keep_start) == CURLE_OK &&
           curl_multi_setopt(client->pool, CURLMOPT_MAXCONNECTS, (long)HTTP_AT_ONCE) == CURLM_OK &&
           set_text(client, CURLOPT_URL, settings->url) &&
           set_text(client, CURLOPT_USERAGENT, "selftrace/" SELFTRACE_VERSION) &&
           set_text(client, CURLOPT_CAINFO,
                    authorities_find(settings->ca_file, &client->ca_file)) &&
           set_text(client, CURLOPT_SSLCERT, settings->cert_file) &&
           set_text(client, CURLOPT_SSLKEY, settings->key_file) &&
           set_text(client, CURLOPT_USERNAME, settings->user) &&
           set_number(client, CURLOPT_HTTPAUTH,
                      (long)(has_secret && !settings->user ? CURLAUTH_BEARER : CURLAUTH_BASIC)) &&
           set_number(client, CURLOPT_NOSIGNAL, 1) &&
           set_number(client, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S) &&
           set_number(client, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S);
}

static bool set_secret(struct http_client *client, struct error *error)
{
    const struct http_settings *settings = &client->settings;
    const char *what = settings->user ? "password" : "token";
    if (!settings->secret && !settings->secret_file)
        return true;
    SCOPED(buf) secret = {0};
    bool ok =
        !settings->secret_file || file_read(settings->secret_file, SECRET_LIMIT, &secret, error);
    if (!settings->secret_file)
        buf_put_text(&secret, settings->secret);
    while (secret.size > 0 && strchr("\r\n", secret.data[secret.size - 1]))
        secret.size--;
    const char *text = buf_text(&secret);
    if (ok && (secret.size == 0 || span_has_invisible((struct span){text, secret.size})))
        ok = error_set(error, "the %s is empty, or is more than one line of text", what);
    return ok &&
           (set_text(client, settings->user ? CURLOPT_PASSWORD : CURLOPT_XOAUTH2_BEARER, text) ||
            error_set(error, "libcurl does not take the %s", what));
}

struct http_client *http_client_new(const struct http_settings *settings, struct error *error)
{
    struct http_client *client = calloc(1, sizeof *client);
    client->settings = *settings;
    if ((((client->handle = curl_easy_init()) && (client->pool = curl_multi_init()) &&
          configure(client)) ||
         error_set(error, "cannot set up libcurl")) &&
        set_secret(client, error))
        return client;
    http_client_free(client);
    return NULL;
}

static bool begin(struct http_client *client, struct transfer *transfer,
                  struct http_exchange *exchange)
{
    CURL *handle = transfer->handle = curl_easy_duphandle(client->handle);
    if (!handle)
        return false;
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->trouble);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, (void *)&exchange->reply);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->request->size);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange->request->data);
    return curl_multi_add_handle(client->pool, handle) == CURLM_OK;
}

static void conclude(const struct transfer *transfer, CURLcode code, struct http_exchange *exchange)
{
    if (code != CURLE_OK) {
        buf_clear(&exchange->reply);
        buf_put_text(&exchange->reply,
                     transfer->trouble[0] ? transfer->trouble : curl_easy_strerror(code));
        return;
    }
    curl_off_t wait_s = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &wait_s);
    exchange->retry_after_s = (uint64_t)MAX(wait_s, 0);
}

bool http_client_post(struct http_client *client, struct http_exchange *exchanges, size_t count,
                      struct error *error)
{
    struct transfer transfers[HTTP_AT_ONCE] = {0};
    if (!set_secret(client, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = begin(client, &transfers[i], &exchanges[i]);
    int left = ok;
    while (left > 0 && curl_multi_perform(client->pool, &left) == CURLM_OK && left > 0)
        curl_multi_poll(client->pool, NULL, 0, 1000, NULL);
    for (const CURLMsg *done; (done = curl_multi_info_read(client->pool, &left));) {
        for (size_t i = 0; i < count; i++) {
            if (transfers[i].handle == done->easy_handle)
                conclude(&transfers[i], done->data.result, &exchanges[i]);
        }
    }
    for (size_t i = 0; i < count && transfers[i].handle; i++) {
        curl_multi_remove_handle(client->pool, transfers[i].handle);
        curl_easy_cleanup(transfers[i].handle);
    }
    return ok || error_set_system(error, ENOMEM, "cannot make a request");
}

void http_client_free(struct http_client *client)
{
    if (client && client->handle) {
        curl_multi_cleanup(client->pool);
        curl_easy_cleanup(client->handle);
        curl_slist_free_all(client->headers);
        buf_release(&client->ca_file);
    }
    free(client);
}
