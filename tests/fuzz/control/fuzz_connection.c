/* What the agent reads. No round runs, so the sessions that it adds never start. */
#include "agent/control/connection.h"
#include "agent/session/sessions.h"
#include "tests/fuzz/fuzz.h"

enum {
    PIECE_SIZE = 37
};

/* Whatever comes, the agent answers in whole messages. */
static void take_answers(struct connection *connection)
{
    struct control_message answer;
    struct error error;
    while (connection->unsent.size > 0) {
        if (control_parse(connection->unsent.data, connection->unsent.size, CONTROL_ANSWER_LIMIT,
                          &answer, &error) != CONTROL_PARSE_WHOLE)
            abort();
        connection_sent(connection, CONTROL_HEADER_SIZE + answer.payload.left);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bell bell;
    sessions_set_host(&(struct host){.program = "fuzz"}, &bell);
    struct connection connection;
    connection_init(&connection, &bell);
    for (size_t at = 0; at < size && connection_wants_input(&connection); at += PIECE_SIZE) {
        buf_put(&connection.received, data + at, MIN(size - at, PIECE_SIZE));
        connection_advance(&connection);
        take_answers(&connection);
    }
    connection_release(&connection);
    sessions_settle();
    sessions_reap();
    if (sessions_next(NULL) || connection.session_id != 0)
        abort();
    return 0;
}
