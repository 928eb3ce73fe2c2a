/* The instructions of IL that are looked for: see ECMA-335, partition III. */
#pragma once

enum opcode {
    LOAD_ARGUMENT_0 = 0x02, /* in a MoveNext, the state machine */
    LOAD_LOCAL_1 = 0x07,    /* where an optimised MoveNext keeps the method's `this` */
    STORE_LOCAL_0 = 0x0a,
    LOAD_0 = 0x16,
    LOAD_SMALL = 0x1f,
    LOAD_NUMBER = 0x20,
    DUPLICATE = 0x25,
    CALL = 0x28,
    CALL_POINTER = 0x29,
    JUMP_NEAR = 0x2b,
    JUMP = 0x38,
    SWITCH = 0x45,
    CALL_VIRTUAL = 0x6f,
    NEW_OBJECT = 0x73,
    THROW = 0x7a,
    LOAD_FIELD = 0x7b,
    STORE_FIELD = 0x7d,
    LOAD_STATIC = 0x7e,
    STORE_STATIC = 0x80,
    BOX = 0x8c,
    NEW_ARRAY = 0x8d,
    SECOND_PAGE = 0xfe,
};
