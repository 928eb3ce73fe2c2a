/* The fields of managed types. A fault fails the reader. */
#pragma once

#include "lib/clr/metadata.h"

/* ECMA-335's element types. A field of an enum has its number's, and any reference is a class. */
enum clr_element {
    CLR_ELEMENT_BOOLEAN = 0x02,
    CLR_ELEMENT_CHAR,
    CLR_ELEMENT_I1,
    CLR_ELEMENT_U1,
    CLR_ELEMENT_I2,
    CLR_ELEMENT_U2,
    CLR_ELEMENT_I4,
    CLR_ELEMENT_U4,
    CLR_ELEMENT_I8,
    CLR_ELEMENT_U8,
    CLR_ELEMENT_R4,
    CLR_ELEMENT_R8,
    CLR_ELEMENT_POINTER = 0x0f,
    CLR_ELEMENT_BYREF,
    CLR_ELEMENT_STRUCTURE,
    CLR_ELEMENT_CLASS,
    CLR_ELEMENT_NATIVE_INT = 0x18,
    CLR_ELEMENT_NATIVE_UINT,
    CLR_ELEMENT_FUNCTION = 0x1b,
};

struct clr_member {
    uint64_t id;     /* the runtime's FieldDesc */
    uint32_t row;    /* in the Field table of its type's module */
    uint32_t offset; /* into a structure, or from an object's CLR_OBJECT_HEADER on */
    uint8_t element; /* enum clr_element */
    bool is_static;  /* then the offset is into the type's statics */
    bool is_thread_static;
};

#define CLR_MEMBER_SIZE 16

/* Returns its type. A FieldDesc is the same in all versions: see the RuntimeTypeSystem contract. */
static inline uint64_t clr_member_read(struct clr_member *member, struct clr_reader *reader,
                                       uint64_t id)
{
    struct {
        uint64_t owner;
        uint32_t row : 24, is_static : 1, is_thread_static : 1, : 6;
        uint32_t offset : 27, element : 5;
    } field;
    clr_read(reader, id, &field, sizeof field);
    *member = (struct clr_member){
        id, field.row, field.offset, field.element, field.is_static, field.is_thread_static};
    return field.owner;
}

/* Goes through the fields that a type itself declares, those of its instances first. */
struct clr_members {
    struct clr_metadata metadata; /* which has a field's name and signature, by its row */
    uint64_t owner;
    uint64_t next;
    struct clr_rows rows;
    uint32_t left;
};

void clr_members_open(struct clr_members *members, const struct clr *clr, struct clr_reader *reader,
                      uint64_t type);
bool clr_members_next(struct clr_members *members, struct clr_member *member);
/* In the type or its bases. False, and no failure of the reader, where there is no such field. */
bool clr_member_find(struct clr_member *member, const struct clr *clr, struct clr_reader *reader,
                     uint64_t type, const char *name);
