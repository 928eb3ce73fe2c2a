/* The flags of `push`, in the order of their table. */
#pragma once

enum {
    PROMETHEUS,
    SERVER, /* those after it need it */
    SERVICE,
    LABEL,
    PERIOD,
    PHYSICAL,
    TENANT,
    TOKEN_FILE,
    USER,
    PASSWORD_FILE,
    CA_FILE,
    CERT_FILE,
    KEY_FILE,
    STATE,
    ONCE,
};
