#include "lib/ipc/message.h"

#include "lib/base/utf16.h"
#include "lib/events/providers.h"

static const char magic[14] = "DOTNET_IPC_V1";

enum {
    FORMAT_NETTRACE = 1,
    SESSION_STREAM = 0,
    SESSION_USER_EVENTS = 1
};

/* The command set, and in the high byte the command. */
enum command {
    STOP_TRACING = 0x0102,
    COLLECT_TRACING_2 = 0x0302,
    COLLECT_TRACING_3 = 0x0402,
    COLLECT_TRACING_4 = 0x0502,
    COLLECT_TRACING_5 = 0x0602,
    RESUME_RUNTIME = 0x0104,
    PROCESS_INFO_2 = 0x0404,
    REPLY_OK = 0x00ff,
    REPLY_ERROR = 0xffff,
};

void ipc_begin(struct buf *out, uint16_t command)
{
    buf_clear(out);
    buf_put(out, magic, sizeof magic);
    buf_put_u16(out, 0);
    buf_put_u16(out, command);
    buf_put_u16(out, 0);
}

void ipc_finish(struct buf *out)
{
    if (!out->failed)
        memcpy(out->data + sizeof magic, &(uint16_t){(uint16_t)out->size}, sizeof(uint16_t));
}

void ipc_put_string(struct buf *out, const char *text)
{
    size_t at = out->size;
    buf_put_u32(out, 0);
    if (!*text)
        return;
    utf16_write(out, text);
    uint32_t units = (uint32_t)((out->size - at - sizeof units) / 2);
    if (!out->failed)
        memcpy(out->data + at, &units, sizeof units);
}

static bool has_filter(const struct ipc_tracing *tracing)
{
    return tracing->left_out || tracing->only;
}

static void begin_tracing(struct buf *out, const struct ipc_tracing *tracing)
{
    if (tracing->to_tracepoints) {
        ipc_begin(out, COLLECT_TRACING_5);
        buf_put_u32(out, SESSION_USER_EVENTS);
        buf_put_u64(out, 0); /* the keywords of a rundown */
        return;
    }
    enum command command = has_filter(tracing)         ? COLLECT_TRACING_5
                           : tracing->rundown_keywords ? COLLECT_TRACING_4
                           : tracing->without_stacks   ? COLLECT_TRACING_3
                                                       : COLLECT_TRACING_2;
    ipc_begin(out, command);
    if (command == COLLECT_TRACING_5)
        buf_put_u32(out, SESSION_STREAM);
    buf_put_u32(out, tracing->buffer_mb);
    buf_put_u32(out, FORMAT_NETTRACE);
    if (command >= COLLECT_TRACING_4)
        buf_put_u64(out, tracing->rundown_keywords);
    else
        buf_put_u8(out, tracing->rundown);
    if (command != COLLECT_TRACING_2)
        buf_put_u8(out, !tracing->without_stacks);
}

static void put_filter(struct buf *out, const char *provider, const struct ipc_tracing *tracing)
{
    const uint32_t *ids = tracing->only ? tracing->only : tracing->left_out;
    uint32_t count = 0;
    while (ids && strcmp(provider, RUNTIME_PROVIDER) == 0 && ids[count] != 0)
        count++;
    buf_put_u8(out, tracing->only && count > 0);
    buf_put_u32(out, count);
    for (uint32_t i = 0; i < count; i++)
        buf_put_u32(out, ids[i]);
}

static void put_provider(struct buf *out, const struct ipc_provider *provider,
                         const struct ipc_tracing *tracing)
{
    /*
     * An EventSource gives every event the keyword bits 44 to 47, and drops some that have no
     * others unless the session asks for these. The runtime ignores them when it picks events.
     */
    bool is_native = strncmp(provider->name, "Microsoft-Windows-DotNETRuntime",
                             strlen("Microsoft-Windows-DotNETRuntime")) == 0;
    buf_put_u64(out, provider->keywords | (is_native ? 0 : UINT64_C(0xf) << 44));
    buf_put_u32(out, provider->level);
    ipc_put_string(out, provider->name);
    ipc_put_string(out, provider->arguments);
    if (tracing->to_tracepoints || has_filter(tracing))
        put_filter(out, provider->name, tracing);
    if (!tracing->to_tracepoints)
        return;
    ipc_put_string(out, provider->tracepoint);
    buf_put_u32(out, 0); /* no ids have a tracepoint of their own */
}

bool ipc_write_start_tracing(struct buf *out, const struct ipc_tracing *tracing,
                             struct error *error)
{
    begin_tracing(out, tracing);
    buf_put_u32(out, (uint32_t)tracing->provider_count);
    for (size_t i = 0; i < tracing->provider_count; i++)
        put_provider(out, &tracing->providers[i], tracing);
    ipc_finish(out);
    if (out->failed)
        return error_set(error, "out of memory");
    if (out->size > UINT16_MAX)
        return error_set(error, "the providers take %zu bytes, and the runtime accepts %d",
                         out->size, UINT16_MAX);
    return true;
}

void ipc_write_stop_tracing(struct buf *out, uint64_t session_id)
{
    ipc_begin(out, STOP_TRACING);
    buf_put_u64(out, session_id);
    ipc_finish(out);
}

void ipc_write_resume(struct buf *out)
{
    ipc_begin(out, RESUME_RUNTIME);
    ipc_finish(out);
}

void ipc_write_process_info(struct buf *out)
{
    ipc_begin(out, PROCESS_INFO_2);
    ipc_finish(out);
}

bool ipc_is_greeting(const uint8_t bytes[IPC_GREETING_SIZE])
{
    return memcmp(bytes, "ADVR_V1", sizeof "ADVR_V1") == 0;
}

enum ipc_answer ipc_read_reply(const void *bytes, size_t size, struct ipc_reply *reply)
{
    struct cursor in = cursor_over(bytes, size);
    const uint8_t *start = cursor_take(&in, sizeof magic);
    *reply = (struct ipc_reply){.size = cursor_u16(&in)};
    uint16_t command = cursor_u16(&in);
    cursor_u16(&in);
    if (in.failed)
        return IPC_INCOMPLETE;
    if (memcmp(start, magic, sizeof magic) != 0 || reply->size < IPC_HEADER_SIZE ||
        (command != REPLY_OK && command != REPLY_ERROR))
        return IPC_MALFORMED;

    reply->payload = cursor_split(&in, reply->size - IPC_HEADER_SIZE);
    if (in.failed)
        return IPC_INCOMPLETE;
    if (command == REPLY_OK)
        return IPC_ACCEPTED;
    reply->code = cursor_u32(&reply->payload);
    return reply->payload.failed ? IPC_MALFORMED : IPC_REFUSED;
}

enum ipc_answer ipc_read_tracing_reply(const void *bytes, size_t size, struct ipc_reply *reply)
{
    enum ipc_answer answer = ipc_read_reply(bytes, size, reply);
    if (answer != IPC_ACCEPTED)
        return answer;
    reply->session_id = cursor_u64(&reply->payload);
    return reply->payload.failed ? IPC_MALFORMED : IPC_ACCEPTED;
}

bool ipc_read_runtime_version(struct cursor payload, struct buf *version)
{
    enum {
        IDS_SIZE = 8 + 16, /* of the process and of the runtime */
        TEXTS_BEFORE = 4,  /* the command line, the system, the architecture and the assembly */
    };
    cursor_take(&payload, IDS_SIZE);
    for (int i = 0; i < TEXTS_BEFORE; i++)
        cursor_take(&payload, (size_t)cursor_u32(&payload) * 2);
    struct cursor text = cursor_split(&payload, (size_t)cursor_u32(&payload) * 2);
    utf16_read(&text, version);
    return !text.failed;
}
