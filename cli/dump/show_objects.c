/* dumpobj, dumparray, dumpmt and dumpmodule. */
#include "cli/dump/session.h"
#include "cli/dump/statics.h"

#define MAX_BASES 256
#define MAX_RANK 32
#define TYPE_COLUMN 20
#define SHOWN_UNITS 65536
#define SHOWN_ITEMS 128
#define FIELD_TOKEN 0x04000000
#define ROW_MASK 0xffffff

static const struct element {
    const char *name;
    uint8_t size;
    bool is_signed;
} elements[] = {
    [CLR_ELEMENT_BOOLEAN] = {"Boolean", 1},
    [CLR_ELEMENT_CHAR] = {"Char", 2},
    [CLR_ELEMENT_I1] = {"SByte", 1, true},
    [CLR_ELEMENT_U1] = {"Byte", 1},
    [CLR_ELEMENT_I2] = {"Int16", 2, true},
    [CLR_ELEMENT_U2] = {"UInt16", 2},
    [CLR_ELEMENT_I4] = {"Int32", 4, true},
    [CLR_ELEMENT_U4] = {"UInt32", 4},
    [CLR_ELEMENT_I8] = {"Int64", 8, true},
    [CLR_ELEMENT_U8] = {"UInt64", 8},
    [CLR_ELEMENT_R4] = {"Single", 4},
    [CLR_ELEMENT_R8] = {"Double", 8},
    [0x0e] = {"String", 8},
    [CLR_ELEMENT_POINTER] = {"PTR", 8},
    [CLR_ELEMENT_BYREF] = {"BYREF", 8},
    [CLR_ELEMENT_STRUCTURE] = {"VALUETYPE", 8},
    [CLR_ELEMENT_CLASS] = {"CLASS", 8},
    [0x13] = {"VAR", 8},
    [0x14] = {"ARRAY", 8},
    [CLR_ELEMENT_NATIVE_INT] = {"IntPtr", 8},
    [CLR_ELEMENT_NATIVE_UINT] = {"UIntPtr", 8},
    [CLR_ELEMENT_FUNCTION] = {"FNPTR", 8},
    [0x1c] = {"Object", 8},
    [0x1d] = {"SZARRAY", 8},
};

static struct element element_of(uint32_t kind)
{
    return kind < COUNT_OF(elements) && elements[kind].name ? elements[kind]
                                                            : (struct element){"", 8, false};
}

static bool is_value(uint32_t kind)
{
    return kind <= CLR_ELEMENT_R8 || kind == CLR_ELEMENT_STRUCTURE ||
           kind == CLR_ELEMENT_NATIVE_INT || kind == CLR_ELEMENT_NATIVE_UINT;
}

void dump_value_put(struct dump_process *process, uint32_t kind, uint64_t address, struct buf *out)
{
    struct element element = element_of(kind);
    struct clr_reader reader = {.target = &process->target->memory};
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {clr_read_number(&reader, address, element.size)};
    unsigned spare = 64 - 8U * element.size;
    if (kind == CLR_ELEMENT_STRUCTURE)
        buf_printf(out, LOWER, address);
    else if (reader.failed)
        buf_put_text(out, "<no information>");
    else if (kind == CLR_ELEMENT_R4 || kind == CLR_ELEMENT_R8)
        buf_printf(out, "%f", kind == CLR_ELEMENT_R4 ? (double)value.single : value.real);
    else if (element.is_signed)
        buf_printf(out, "%16" PRId64, (int64_t)(value.bits << spare) >> spare);
    else
        buf_printf(out,
                   kind == CLR_ELEMENT_CHAR ? "%16" PRIx64
                   : kind <= CLR_ELEMENT_U8 ? "%16" PRIu64
                   : is_value(kind)         ? UPPER
                                            : LOWER,
                   value.bits);
}

/* `fields` is where an instance's begin, and `header` what its offsets are shown from. */
static void print_field(struct dump_process *process, uint64_t type, const struct dac_field *field,
                        const char *name, uint64_t fields, uint32_t header)
{
    SCOPED(buf) text = {0};
    if (is_value(field->element) && field->element != CLR_ELEMENT_STRUCTURE)
        buf_printf(&text, "System.%s", element_of(field->element).name);
    else if (field->type)
        dump_name_put(process, DAC_TYPE_NAME, field->type, &text);
    else
        buf_put_text(&text, element_of(field->declared_element).name);
    bool is_long = text.size > TYPE_COLUMN;
    SCOPED(buf) line = {0};
    buf_printf(&line, "%s" LOWER " %08x %8x %s%*s %4s %8s ", header ? "" : "    ", field->type,
               field->token | FIELD_TOKEN, field->offset + (field->is_thread_static ? 0 : header),
               is_long ? "..." : "", is_long ? 0 : TYPE_COLUMN,
               buf_text(&text) + (is_long ? text.size - TYPE_COLUMN + 3 : 0),
               is_value(field->element) ? "Yes" : "No",
               field->is_thread_static ? "TLstatic"
               : field->is_static      ? "static"
                                       : "instance");
    uint64_t address =
        field->is_static ? dump_static_address(process, type, field) : fields + field->offset;
    /* A static structure is boxed. */
    bool is_boxed = field->is_static && field->element == CLR_ELEMENT_STRUCTURE;
    if (!field->is_thread_static)
        dump_value_put(process, is_boxed ? CLR_ELEMENT_CLASS : field->element, address, &line);
    dump_print("%s %s", buf_text(&line), name);
}

static void print_fields(struct dump_process *process, const struct managed_type *type,
                         uint64_t fields, uint32_t header)
{
    uint64_t bases[MAX_BASES];
    size_t count = 0, shown = 0;
    for (; type && count < MAX_BASES; type = dump_type(process, type->data.parent))
        bases[count++] = type->address;
    printf("%sFields:\n", header ? "" : "    ");
    while (count-- > 0) {
        struct clr_reader reader = {.target = &process->target->memory};
        struct clr_members members;
        clr_members_open(&members, &process->clr, &reader, bases[count]);
        for (struct clr_member member; clr_members_next(&members, &member);) {
            SCOPED(buf) name = {0};
            struct dac_field field = {.element = member.element,
                                      .offset = member.offset,
                                      .token = member.row,
                                      .is_static = member.is_static};
            (void)DAC_CALL(process->dac.sos, DAC_FIELD, member.id, DAC_OUT(&field));
            clr_metadata_put_field(&members.metadata, member.row, &name);
            if (shown++ == 0)
                printf("%s%16s %8s %8s %20s %4s %8s %16s Name\n", header ? "" : "    ", "MT",
                       "Field", "Offset", "Type", "VT", "Attr", "Value");
            print_field(process, bases[count], &field, buf_text(&name), fields, header);
        }
        if (reader.failed)
            puts("Unable to display fields");
    }
    fputs(shown ? "" : "None\n", stdout);
}

static void print_named(struct dump_process *process, const char *title, enum dac_slot slot,
                        uint64_t subject)
{
    SCOPED(buf) name = {0};
    if (slot == DAC_MODULE)
        dump_module_path_put(process, subject, &name);
    else
        dump_name_put(process, slot, subject, &name);
    dump_print("%s%s", title, buf_text(&name));
}

/* Fills `array` in for an array, and otherwise leaves it as it is. */
static void print_heading(struct dump_process *process, uint64_t object,
                          const struct managed_type *type, bool with_class,
                          struct dac_object *array)
{
    uint64_t size = dump_size(process, type, object);
    print_named(process, "Name:        ", DAC_TYPE_NAME, type->address);
    printf("MethodTable: " LOWER "\n", type->address);
    if (with_class)
        printf("EEClass:     " LOWER "\n", type->data.canonical);
    printf("Size:        %" PRIu64 "(0x%" PRIx64 ") bytes\n", size, size);
    if (type->item_size && type->address != process->common.string &&
        DAC_CALL(process->dac.sos, DAC_OBJECT, object, DAC_OUT(array)) && array->rank)
        printf("Array:       Rank %u, Number of elements %" PRIu64 ", Type %s\n", array->rank,
               array->count, element_of(array->element).name);
    else
        print_named(process, "File:        ", DAC_MODULE, type->data.module);
}

static void print_object(struct dump_process *process, uint64_t object,
                         const struct managed_type *type, bool with_fields)
{
    struct dac_object array = {0};
    SCOPED(buf) text = {0};
    print_heading(process, object, type, false, &array);
    if (type->address == process->common.string) {
        dump_string_put(process, object, SHOWN_UNITS, &text);
        dump_print("String:      %s%s", buf_text(&text),
                   dump_length(process, object) > SHOWN_UNITS ? "..." : "");
    } else if (array.element >= CLR_ELEMENT_CHAR && array.element <= CLR_ELEMENT_U1) {
        for (uint64_t i = 0; i < MIN(array.count, SHOWN_ITEMS); i++) {
            uint64_t unit = dump_number(process, array.items + i * array.item_size,
                                        element_of(array.element).size);
            buf_put_u8(&text, unit >= ' ' && unit <= '~' ? (uint8_t)unit : '.');
        }
        dump_print("Content:     %s", buf_text(&text));
    }
    if (with_fields && !type->data.is_free)
        print_fields(process, type, object + CLR_OBJECT_HEADER, CLR_OBJECT_HEADER);
}

enum {
    NO_FIELDS,
    DETAILS,
    START,
    LENGTH
};

static const struct option_spec object_options[] = {
    [NO_FIELDS] = {{"-nofields"}, .help = "Without fields."},
    [DETAILS] = {{"-details"}, .help = "Show each item as dumpobj does."},
    [START] = {{"-start"}, OPTION_NUMBER, "N", "Begin at this item.", .max = UINT32_MAX},
    [LENGTH] = {{"-length"},
                OPTION_NUMBER,
                "N",
                "Show at most so many.",
                .max = UINT32_MAX,
                .fallback = UINT32_MAX},
};

static bool run_dumpobj(struct dump_session *session, const struct arguments *arguments,
                        struct error *error)
{
    uint64_t object;
    if (!dump_parse_object(session, arguments, &object, error))
        return false;
    print_object(&session->process, object, dump_type_of(&session->process, object),
                 !dump_flag(arguments, NO_FIELDS));
    return true;
}

const struct dump_command dump_command_dumpobj = {
    {"dumpobj", "do"},
    "OBJECT",
    "Show an object's fields.",
    {.options = object_options, .option_count = 1, .max_operands = 1},
    false,
    run_dumpobj};

static void print_index(struct dump_process *process, const struct dac_object *array,
                        uint64_t index)
{
    int64_t places[MAX_RANK];
    uint32_t rank = MIN(array->rank, MAX_RANK);
    for (uint32_t i = rank; i-- > 0;) {
        uint64_t length = MAX(dump_number(process, array->bounds + i * sizeof i, sizeof i), 1);
        places[i] = (int64_t)(index % length) +
                    (int32_t)dump_number(process, array->lower_bounds + i * sizeof i, sizeof i);
        index /= length;
    }
    for (uint32_t i = 0; i < rank; i++)
        printf("[%" PRId64 "]", places[i]);
}

static bool run_dumparray(struct dump_session *session, const struct arguments *arguments,
                          struct error *error)
{
    struct dump_process *process = &session->process;
    struct dac_object array = {0};
    uint64_t object, start = arguments->options[START].number;
    if (!dump_parse_object(session, arguments, &object, error))
        return false;
    print_heading(process, object, dump_type_of(process, object), true, &array);
    if (!array.rank || (start > 0 && start >= array.count))
        return error_set(error, array.rank ? "-start is beyond its end"
                                           : "it is not an array; use dumpobj");
    printf("Element Methodtable: " LOWER "\n", array.item_type);
    bool has_values = is_value(array.element), with_fields = !dump_flag(arguments, NO_FIELDS);
    for (uint64_t i = start; i < MIN(array.count, start + arguments->options[LENGTH].number); i++) {
        uint64_t at = array.items + i * array.item_size,
                 item = has_values ? at : dump_word(process, at);
        if (!process->target->view(process->target->memory.context, at).bytes)
            return error_set(error, "the dump lacks the items from %" PRIu64 " on", i);
        print_index(process, &array, i);
        printf(item ? " " LOWER "\n" : " null\n", item);
        if (!dump_flag(arguments, DETAILS))
            continue;
        const struct managed_type *type =
            has_values ? dump_type(process, array.item_type) : dump_type_of(process, item);
        if (type && has_values)
            print_named(process, "    Name:        ", DAC_TYPE_NAME, type->address);
        if (type && has_values && with_fields)
            print_fields(process, type, at, 0);
        else if (type && !has_values)
            print_object(process, item, type, with_fields);
    }
    return true;
}

const struct dump_command dump_command_dumparray = {
    {"dumparray", "da"}, "OBJECT", "List an array's items.", DUMP_SYNTAX(object_options, 1), false,
    run_dumparray};

static void print_slot(struct dump_process *process, struct dac_type_slot slot)
{
    struct dac_code code = {0};
    struct dac_method method = {0};
    (void)DAC_CALL(process->dac.sos, DAC_CODE, slot.entry, DAC_OUT(&code));
    slot.method = slot.method ? slot.method : code.method;
    /* The entry may still be a stub, though the method has code. */
    if (code.kind == 0 && DAC_CALL(process->dac.sos, DAC_METHOD, slot.method, 0, DAC_OUT(&method)))
        (void)DAC_CALL(process->dac.sos, DAC_CODE, method.code, DAC_OUT(&code));
    const char *kinds[] = {method.has_code ? "FCALL" : "NONE", "JIT", "PreJIT"};
    printf(UPPER " " UPPER " %6s %016X ", slot.entry, slot.method,
           kinds[code.kind < COUNT_OF(kinds) ? code.kind : 0], slot.number);
    print_named(process, "", DAC_METHOD_NAME, slot.method);
}

/* From .NET 9 on a method may have no entry yet, and only the list of slots tells of it. */
static void print_methods(struct dump_process *process, const struct managed_type *type)
{
    void *list = NULL;
    (void)DAC_CALL(process->dac.sos15, DAC15_SLOTS, type->address, DAC_OUT(&list));
    printf("--------------------------------------\nMethodDesc Table\n%16s %16s %6s %-16s Name\n",
           "Entry", "MethodDesc", "JIT", "Slot");
    for (uint32_t i = 0; i < (list ? UINT16_MAX : type->data.method_count); i++) {
        struct dac_type_slot slot = {.number = i};
        uint32_t count = 0;
        if (list)
            (void)DAC_CALL(list, DAC_ENUMERATOR_NEXT, 1, DAC_OUT(&slot), DAC_OUT(&count));
        else
            (void)DAC_CALL(process->dac.sos, DAC_SLOT, type->address, i, DAC_OUT(&slot.entry));
        if (list && count == 0)
            break;
        print_slot(process, slot);
    }
    (void)DAC_CALL(list, DAC_RELEASE, 0);
}

static bool run_dumpmt(struct dump_session *session, const struct arguments *arguments,
                       struct error *error)
{
    struct dump_process *process = &session->process;
    uint64_t address, context = 0;
    if (!dump_parse_address(dump_operand(arguments, 0), &address, error))
        return false;
    const struct managed_type *type = dump_type(process, address & ~UINT64_C(3));
    if (!type || type->data.is_free)
        return error_set(error, "%" PRIx64 " is not a type's method table", address);
    const struct dac_type *data = &type->data;
    printf("Parent:              " LOWER "\n", data->parent);
    if (process->clr.layout.version == 8)
        printf("EEClass:             " UPPER "\n", data->canonical);
    else if (data->canonical != type->address)
        printf("Canonical:           " LOWER "\n", data->canonical);
    printf("Module:              " UPPER "\n", data->module);
    print_named(process, "Name:                ", DAC_TYPE_NAME, type->address);
    printf("mdToken:             %016X\n", data->token);
    print_named(process, "File:                ", DAC_MODULE, data->module);
    if (type->loader_object)
        printf("LoaderAllocator:     " UPPER "\n", type->loader_object);
    if (DAC_CALL(process->dac.sos8, DAC8_LOAD_CONTEXT, type->address, DAC_OUT(&context)))
        printf(context ? "AssemblyLoadContext: " UPPER "\n"
                       : "AssemblyLoadContext: Default ALC - The managed instance of this context "
                         "doesn't exist yet.\n",
               context);
    printf("BaseSize:            0x%x\n", data->base_size);
    if (data->item_size)
        printf("ComponentSize:       0x%x\n", data->item_size);
    printf("Has GC Pointers:     %s\nNumber of Methods:   %u\nNumber of IFaces in IFaceMap: %u\n",
           data->has_references ? "true" : "false", data->method_count, data->interface_count);
    if (dump_flag(arguments, 0))
        print_methods(process, type);
    return true;
}

static const struct option_spec type_options[] = {
    {{"-MD", "-md"}, .help = "With its methods."},
    {{"-all"}, OPTION_REFUSED, .help = "is not available: use -MD, and dumpobj for fields"},
};

const struct dump_command dump_command_dumpmt = {
    {"dumpmt"}, "MT",      "Show a type, by its method table.", DUMP_SYNTAX(type_options, 1),
    false,      run_dumpmt};

static void print_module_types(struct dump_process *process, uint64_t module, bool referred)
{
    SCOPED_MEMORY dump_rows rows = {0};
    dump_module_types(process, module, referred, &rows);
    printf("\nTypes %s in this module\n\n%16s %16s "
           "Name\n------------------------------------------------------------------------------\n",
           referred ? "referenced" : "defined", "MT", referred ? "TypeRef" : "TypeDef");
    VEC_FOREACH (row, &rows) {
        printf(LOWER " 0x%02x%06x ", row->type, referred ? 1 : 2, row->row & ROW_MASK);
        print_named(process, "", DAC_TYPE_NAME, row->type);
    }
}

static bool run_dumpmodule(struct dump_session *session, const struct arguments *arguments,
                           struct error *error)
{
    static const char *const maps[] = {
        "TypeDefToMethodTableMap:", "TypeRefToMethodTableMap:", "MethodDefToDescMap:",
        "FieldDefToDescMap:",       "MemberRefToDescMap:",      "FileReferencesMap:",
        "AssemblyReferencesMap:"};
    struct dump_process *process = &session->process;
    struct dac_module data = {0};
    uint64_t module;
    if (!dump_parse_address(dump_operand(arguments, 0), &module, error))
        return false;
    if (!DAC_CALL(process->dac.sos, DAC_MODULE, module, DAC_OUT(&data)))
        return error_set(error, "%" PRIx64 " is not a module; dumpmt shows a type's", module);
    print_named(process, "Name: ", DAC_MODULE, module);
    printf("Attributes:              %s%s\nAssembly:                " LOWER
           "\nBaseAddress:             " UPPER "\nLoaderHeap:              " UPPER "\n",
           data.is_file ? "PEFile " : "", data.is_dynamic ? "Reflection " : "", data.assembly,
           data.image, data.loader);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        printf("%-24s " UPPER "\n", maps[i], data.maps[i]);
    if (data.image && data.metadata)
        printf("MetaData start address:  " UPPER " (%" PRIu64 " bytes)\n", data.metadata,
               data.metadata_size);
    for (int referred = 0; referred < 2 && dump_flag(arguments, 0); referred++)
        print_module_types(process, module, referred);
    return true;
}

static const struct option_spec module_options[] = {
    {{"-mt"}, .help = "Also list its loaded types."}};

const struct dump_command dump_command_dumpmodule = {
    {"dumpmodule"}, "MODULE",      "Show a module.", DUMP_SYNTAX(module_options, 1),
    false,          run_dumpmodule};
