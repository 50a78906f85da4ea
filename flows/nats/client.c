/* The connection, and what its failures mean. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flows/nats/reader.h"
#include "flows/nats/text.h"

#define TEXT(name)                                                                                 \
    { #name, offsetof(weir_nats_options, name) }

/* The first SENT_AS_JSON of these go to the server inside JSON, which nats.c does not escape. */
static const struct {
    const char *name;
    size_t offset;
} texts[] = {TEXT(url),     TEXT(user),     TEXT(password),         TEXT(token),
             TEXT(ca_file), TEXT(key_file), TEXT(certificate_file), TEXT(credentials_file)};

enum {
    TEXTS = sizeof texts / sizeof *texts,
    SENT_AS_JSON = 4,
    PAUSE_MILLIS = 50
};

static char **text_at(weir_nats_options *options, size_t index) {
    return (char **)(void *)((char *)options + texts[index].offset);
}

static void client_destroy(void *data) {
    weir_nats *nats = data;
    jsCtx_Destroy(nats->js);
    natsConnection_Destroy(nats->connection);
    for (size_t i = 0; i < TEXTS; i++)
        free(*text_at(&nats->options, i));
    weir_error_unref(nats->lost);
    pthread_cond_destroy(&nats->reader_left);
    pthread_mutex_destroy(&nats->lock);
    pthread_mutex_destroy(&nats->connecting);
}

static int check_options(weir_nats_options options) {
    if (!options.url || !*options.url)
        return weir_fail(WEIR_EINVAL, "weir_nats_new: needs a url");
    if (!weir_is_unused(options.reserved))
        return weir_fail(WEIR_EINVAL, "weir_nats_new: needs " WEIR_UNUSED_ROOM);
    if (!options.certificate_file != !options.key_file)
        return weir_fail(WEIR_EINVAL, "weir_nats_new: needs both certificate_file and key_file");
    for (size_t i = 0; i < SENT_AS_JSON; i++)
        for (const char *at = *text_at(&options, i); at && *at; at++)
            if (needs_escape(*at))
                return weir_fail(WEIR_EINVAL,
                                 "weir_nats_new: the %s has a quote, a backslash or a control "
                                 "character, which nats.c cannot send",
                                 texts[i].name);
    return 0;
}

weir_nats *weir_nats_new(const weir_nats_options *options, void *ctx) {
    if (check_options(options ? *options : (weir_nats_options){0}) < 0 || !options)
        return NULL;
    weir_handle *self = weir_handle_new(sizeof(weir_nats), client_destroy);
    if (!self)
        return NULL;
    weir_nats *nats = weir_handle_data(self);
    *nats = (weir_nats){.self = self,
                        .options = *options,
                        .ctx = ctx,
                        .connecting = PTHREAD_MUTEX_INITIALIZER,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .reader_left = PTHREAD_COND_INITIALIZER};
    nats->options.patience = or_default(options->patience, weir_seconds(60));
    bool copied = true;
    for (size_t i = 0; i < TEXTS; i++) {
        char **text = text_at(&nats->options, i);
        if (*text && !(*text = strdup(*text)))
            copied = false;
    }
    if (copied)
        return nats;
    weir_handle_unref(self);
    weir_fail(WEIR_ENOMEM, "weir_nats_new: out of memory");
    return NULL;
}

void weir_nats_free(weir_nats *nats) {
    if (!nats)
        return;
    pthread_mutex_lock(&nats->lock);
    nats->closed = true;
    struct reader *reader;
    LIST_FOREACH(reader, &nats->readers, place)
        nudge(reader);
    while (!LIST_EMPTY(&nats->readers))
        pthread_cond_wait(&nats->reader_left, &nats->lock);
    bool any_left = nats->any_left;
    pthread_t last = nats->last_left;
    pthread_mutex_unlock(&nats->lock);
    if (any_left)
        pthread_join(last, NULL);

    pthread_mutex_lock(&nats->connecting);
    natsConnection_Close(nats->connection);
    pthread_mutex_unlock(&nats->connecting);
    weir_handle_unref(nats->self);
}

static void release_handle(void *handle) {
    weir_handle_unref(handle);
}

weir_task *weir__nats_keep(weir_task *task, weir_nats *nats) {
    return weir_own(task, weir_handle_ref(nats->self), release_handle);
}

static int code_of(natsStatus status, jsErrCode code) {
    switch (code) {
    case JSStreamNotFoundErr:
    case JSConsumerNotFoundErr:
        return -ENOENT;
    case JSStreamNameExistErr:
        return -EEXIST;
    case JSStreamMessageExceedsMaximumErr:
        return -EMSGSIZE;
    case JSClusterNotAvailErr:
    case JSStreamOfflineErr:
    case JSConsumerOfflineErr:
    case JSStreamStoreFailedErr:
        return PASSING;
    default:
        break;
    }
    switch (status) {
    case NATS_TIMEOUT:
    case NATS_NO_RESPONDERS:
    case NATS_IO_ERROR:
    case NATS_CONNECTION_DISCONNECTED:
    case NATS_INSUFFICIENT_BUFFER:
        return PASSING;
    case NATS_NO_MEMORY:
        return WEIR_ENOMEM;
    case NATS_NOT_FOUND:
        return -ENOENT;
    case NATS_MAX_PAYLOAD:
        return -EMSGSIZE;
    case NATS_CONNECTION_CLOSED:
        return WEIR_ECLOSED;
    case NATS_NOT_PERMITTED:
    case NATS_CONNECTION_AUTH_FAILED:
        return -EACCES;
    case NATS_NO_SERVER:
        return -ECONNREFUSED;
    case NATS_INVALID_ARG:
        return WEIR_EINVAL;
    case NATS_SSL_ERROR:
    case NATS_SECURE_CONNECTION_WANTED:
        return -EPROTO;
    default:
        return -EIO;
    }
}

/* What nats.c has to say of `status`, less the place in its source. */
static const char *detail_of(natsStatus status) {
    natsStatus last;
    const char *text = nats_GetLastError(&last);
    const char *place_end = text && last == status ? strstr(text, "): ") : NULL;
    return place_end ? place_end + 3 : natsStatus_GetText(status);
}

int weir__nats_fail(weir_nats *nats, natsStatus status, jsErrCode code, const char *format, ...) {
    char what[2 * WEIR_NATS_MAX_SUBJECT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    /* A server answers what is forbidden with silence, and a complaint to the connection. */
    const char *complaint;
    if (status == NATS_TIMEOUT &&
        natsConnection_GetLastError(nats->connection, &complaint) == NATS_NOT_PERMITTED)
        return weir_fail(-EACCES, "%s: the server does not permit it", what);
    return weir_fail(code_of(status, code), "%s: %s", what, detail_of(status));
}

int weir__nats_bear(const weir_nats *nats, weir_duration *since, int result) {
    if (result != PASSING) {
        *since = 0;
        return result;
    }
    *since = or_default(*since, real_now());
    if (real_now() - *since >= nats->options.patience)
        return weir_fail(WEIR_ETIMEDOUT, "%s, for %g s", weir_error_message(),
                         (double)nats->options.patience / WEIR_SECOND);
    nats_Sleep(PAUSE_MILLIS);
    return PASSING;
}

/* In place of nats.c's own handler, which prints. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *ctx) {
    (void)connection, (void)subscription, (void)status, (void)ctx;
}

static natsStatus set_servers(natsOptions *to, const char *urls) {
    char *copy = strdup(urls), *rest = copy;
    const char **list = calloc(strlen(urls) + 1, sizeof *list);
    int count = 0;
    while (list && rest)
        list[count++] = strsep(&rest, ",");
    natsStatus status = count ? natsOptions_SetServers(to, list, count) : NATS_NO_MEMORY;
    free(list);
    free(copy);
    return status;
}

static natsStatus set_security(natsOptions *to, const weir_nats_options *from) {
    natsStatus status = NATS_OK;
    if (from->user || from->password)
        status = natsOptions_SetUserInfo(to, from->user, from->password);
    if (!status && from->token)
        status = natsOptions_SetToken(to, from->token);
    if (!status && from->credentials_file)
        status = natsOptions_SetUserCredentialsFromFiles(to, from->credentials_file, NULL);
    /* nats.c ignores the scheme, and would send the credentials in the clear. */
    if (!status && (from->ca_file || from->key_file || strcasestr(from->url, "tls://")))
        status = natsOptions_SetSecure(to, true);
    if (!status && from->ca_file)
        status = natsOptions_LoadCATrustedCertificates(to, from->ca_file);
    if (!status && from->key_file)
        status = natsOptions_LoadCertificatesChain(to, from->certificate_file, from->key_file);
    return status;
}

/* These setters fail only on bad arguments. */
static void set_defaults(natsOptions *to) {
    natsOptions_SetErrorHandler(to, ignore_error, NULL);
    natsOptions_SetIOBufSize(to, 256 << 10);
    natsOptions_SetMaxReconnect(to, -1);
    natsOptions_SetReconnectWait(to, 250);
    natsOptions_SetPingInterval(to, 5000);
    natsOptions_SetWriteDeadline(to, 5000);
    natsOptions_SetFailRequestsOnDisconnect(to, true);
}

/* nats.c quotes parts of a URL or a credentials file that it cannot read. */
static const char *safe_detail_of(const weir_nats *nats, natsStatus status) {
    if (status == NATS_INVALID_ARG)
        return "the url or a credential is malformed";
    if (status == NATS_ERR && nats->options.credentials_file)
        return "the credentials_file is malformed, or the server refuses";
    return status == NATS_ERR || status == NATS_SSL_ERROR ? detail_of(status)
                                                          : natsStatus_GetText(status);
}

static int fail_to_connect(const weir_nats *nats, natsStatus status) {
    int code = code_of(status, 0);
    return weir_fail(code == PASSING || code == WEIR_ECLOSED ? -ECONNREFUSED : code,
                     "cannot connect to NATS: %s", safe_detail_of(nats, status));
}

static int open_connection(weir_nats *nats, natsOptions *options) {
    const weir_nats_options *given = &nats->options;
    if (given->credentials_file && access(given->credentials_file, R_OK) != 0)
        return weir_fail(-errno, "cannot read the credentials_file: %s", weir_strerror(-errno));
    set_defaults(options);
    natsStatus status = set_servers(options, given->url);
    if (status || (status = set_security(options, given)))
        return fail_to_connect(nats, status);
    int result = given->configure ? given->configure(nats->ctx, options) : 0;
    if (result < 0)
        return result;
    natsConnection *connection = NULL;
    if (!(status = natsConnection_Connect(&connection, options)))
        status =
            natsConnection_JetStream(&nats->js, connection, &(jsOptions){.Wait = ANSWER_MILLIS});
    if (status) {
        result = fail_to_connect(nats, status);
        natsConnection_Destroy(connection);
        return result;
    }
    nats->connection = connection;
    return 0;
}

static int connect_first(weir_nats *nats) {
    pthread_mutex_lock(&nats->lock);
    bool closed = nats->closed;
    pthread_mutex_unlock(&nats->lock);
    if (closed)
        return weir_fail(WEIR_ECLOSED, CLIENT_FREED);
    natsOptions *options = NULL;
    natsStatus status = natsOptions_Create(&options);
    int result = status ? fail_to_connect(nats, status) : open_connection(nats, options);
    natsOptions_Destroy(options);
    return result;
}

int weir__nats_connect(weir_nats *nats) {
    pthread_mutex_lock(&nats->connecting);
    int result = nats->connection ? 0 : connect_first(nats);
    pthread_mutex_unlock(&nats->connecting);
    if (result < 0)
        return result;
    switch (natsConnection_Status(nats->connection)) {
    case NATS_CONN_STATUS_CONNECTED:
        return 0;
    case NATS_CONN_STATUS_CLOSED:
        return weir_fail(WEIR_ECLOSED, "the connection to NATS is closed");
    default:
        return weir_fail(PASSING, "no NATS server can be reached");
    }
}
