"""Builds nettrace streams byte by byte from the specification, apart from the product's writer."""

import struct
import subprocess

RUNTIME = "Microsoft-Windows-DotNETRuntime"
RUNDOWN = RUNTIME + "Rundown"
OBJECT, BOOL, CHAR, I8, U8, I16, U16, I32, U32, I64, U64 = 1, *range(3, 13)
FLOAT, DOUBLE, DECIMAL, TIME, GUID, STRING, ARRAY = range(13, 20)
MS = 1_000_000
END_MARKER = b"\x01"


def text(value):
    return value.encode("utf-16-le", "surrogatepass") + b"\0\0"


def utf8(value):
    value = value if isinstance(value, bytes) else value.encode()
    return struct.pack("<H", len(value)) + value


def varuints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def u32(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def u64(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def describe(fields, second_form=False):
    """`fields` maps names to kinds: a type code, a dict for an object, or [kind] for an array."""

    def kind_of(kind):
        if isinstance(kind, dict):
            return u32(OBJECT) + describe(kind, second_form)
        return u32(ARRAY) + kind_of(kind[0]) if isinstance(kind, list) else u32(kind)

    out = u32(len(fields))
    for name, kind in fields.items():
        body = text(name) + kind_of(kind) if second_form else kind_of(kind) + text(name)
        out += u32(len(body) + 4) + body if second_form else body
    return out


def second_form(fields):
    """No fields in the first form, then the tag of nettrace 5 that holds them."""
    body = describe(fields, second_form=True)
    return u32(0, len(body)) + b"\x02" + body


def definition(provider, event_id, name="", fields=u32(0)):
    return text(provider) + u32(event_id) + text(name) + u64(0) + u32(0, 4) + fields


def lz4(data):
    return subprocess.run(["lz4", "-c"], input=data, capture_output=True, check=True).stdout


def chunk_name(sequence=1, program="app", time="20260102T030405Z", pid=42, suffix=""):
    return f"{program}_{time}_{pid}_0000abcd_{sequence:06}.nettrace.lz4{suffix}"


class Stream:
    """Each event gets a block of its own, with an uncompressed header. Ticks are nanoseconds."""

    def __init__(self, pid=42, pointer_size=8, start=0):
        self.pointer = "Q" if pointer_size == 8 else "I"
        self.data = bytearray(b"Nettrace" + u32(20) + b"!FastSerialization.1")
        self._begin("Trace", 4)
        self.data += struct.pack("<8H", 2026, 1, 5, 2, 3, 4, 5, 0) + u64(start, 1000 * MS)
        self.data += u32(pointer_size, pid, 2, MS) + b"\x06"
        self.types = {}
        self.stacks = 0
        self.sequence = 0

    def _begin(self, name, version):
        self.data += b"\x05\x05\x01" + u32(version, version, len(name)) + name.encode() + b"\x06"

    def block(self, name, content, size=None):
        self._begin(name, 2)
        self.data += u32(len(content) if size is None else size)
        self.data += bytes(-len(self.data) % 4) + content + b"\x06"
        return self

    def records(self, name, payloads, type_id=0, thread=0, stack=0, time=0):
        content = bytearray(struct.pack("<HHQQ", 20, 0, time, time))
        for payload in payloads:
            self.sequence += type_id != 0
            row = u32(type_id, self.sequence) + u64(thread, 1) + u32(0, stack) + u64(time)
            row += bytes(32) + u32(len(payload)) + payload + bytes(-len(payload) % 4)
            content += u32(len(row)) + row
        return self.block(name, content)

    def event(self, kind, payload=b"", time=0, thread=1, stack=()):
        """`kind` is a definition, and `stack` is leaf first."""
        if kind not in self.types:
            self.types[kind] = len(self.types) + 1
            self.records("MetadataBlock", [u32(self.types[kind]) + kind])
        if stack:
            self.stacks += 1
            frames = struct.pack(f"<{len(stack)}{self.pointer}", *stack)
            self.block("StackBlock", u32(self.stacks, 1, len(frames)) + frames)
        return self.records("EventBlock", [payload], self.types[kind], thread,
                            self.stacks if stack else 0, time)

    def lose(self, count):
        self.sequence += count
        return self

    def whole(self):
        return bytes(self.data) + END_MARKER

    # The runtime's events.

    def thread_sample(self, time, stack, thread=1, managed=True):
        return self.event(definition("Microsoft-DotNETCore-SampleProfiler", 0),
                          u32(2 if managed else 1), time, thread, stack)

    def module(self, module_id, path):
        payload = u64(module_id, 0, 0) + text(path) + text("") + bytes(2)
        return self.event(definition(RUNDOWN, 154), payload)

    def method(self, start, name, time=0, event=(RUNDOWN, 144), size=0x100, signature="void  ()"):
        payload = u64(0, 1, start) + u32(size, 0, 8) + text("Shop.Cart") + text(name)
        return self.event(definition(*event), payload + text(signature) + bytes(2), time)

    # The agent's events.

    def agent(self, event_id, name, payload, time=0, **fields):
        return self.event(definition("Selftrace", event_id, name, describe(fields)), payload, time)

    def chunk(self, sequence=1, program="app", flags=0, rate=100, time=0, version=1):
        payload = u32(version) + text("0.1.0") + text("run") + u32(sequence) + text(program)
        fields = dict(FormatVersion=U32, AgentVersion=STRING, RunId=STRING, Sequence=U32,
                      Program=STRING, Flags=U32, SampleRate=U32, Settings=STRING)
        return self.agent(1, "Chunk", payload + u32(flags, rate) + text(""), time,
                          **(fields if version > 1 else {}))

    def mapping(self, start, end, path, file_address=0):
        payload = varuints(start, start, end, file_address) + utf8(path) + varuints(0)
        return self.event(definition("Universal.System", 3, "ProcessMapping"), payload)

    def symbol(self, start, name, size=0x10):
        payload = varuints(start, 0, start, start + size - 1) + utf8(name)
        return self.event(definition("Universal.System", 4, "ProcessSymbol"), payload)

    def cpu(self, microseconds, stack, time=0):
        """With its twin and the idle sample after it."""
        self.event(definition("Universal.Events", 1, "cpu"), varuints(1, microseconds, 0), time,
                   stack=stack)
        return self.thread_sample(time, stack).thread_sample(time + MS, [0x1000], managed=False)


def short(value):
    """A string of version 6."""
    return varuints(len(value.encode())) + value.encode()


def sized(content):
    return struct.pack("<H", len(content)) + content


class Stream6:
    """Version 6 as collect-linux writes it: each block of events starts its tables anew."""

    def __init__(self):
        self.data = bytearray(b"Nettrace" + u32(0, 6, 0))
        self.block(1, struct.pack("<8H", 2026, 1, 5, 2, 3, 4, 5, 0) + u64(0, 1000 * MS) + u32(8, 2)
                   + short("ExpectedCPUSamplingRate") + short(str(MS))
                   + short("HardwareThreadCount") + short("2"))
        self.types = {}

    def block(self, kind, content):
        self.data += u32(len(content) | kind << 24) + content
        return self

    def event(self, kind, payload=b"", pid=42, thread=0, time=0, stack=(), fields=None,
              labels=b"\x85" + short("key") + short("value"), thread_name=None):
        """`kind` is (provider, id, name), and `fields` maps names to the bytes of their types."""
        if kind not in self.types:
            self.types[kind] = len(self.types) + 1
            described = b"".join(sized(short(name) + code) for name, code in (fields or {}).items())
            row = varuints(self.types[kind]) + short(kind[0]) + varuints(kind[1]) + short(kind[2])
            row += struct.pack("<H", len(fields or {})) + described + sized(b"\x07" + bytes(16))
            self.block(3, sized(b"") + sized(row))
        self.block(4, u64(time) + u32(1, 0))
        self.block(5, u32(1, 1, 8 * len(stack)) + u64(*stack))
        name = b"\x01" + short(thread_name) if thread_name else b""
        self.block(6, sized(varuints(0, 2, 0, 3, 0)) + sized(varuints(1, 2, pid, 3, thread) + name))
        self.block(8, u32(1, 1) + labels)
        row = b"\xdf" + varuints(self.types[kind], 0, 0, 0, 1, 1, time, 1, len(payload)) + payload
        return self.block(2, struct.pack("<HHQQ", 20, 1, time, time) + row)

    def system(self, event_id, name, payload, pid):
        return self.event(("Universal.System", event_id, name), payload, pid)

    def process(self, pid, name):
        return self.system(0, "ExistingProcess", varuints(pid) + utf8(name) + utf8("Unknown"), pid)

    def mapping(self, pid, start, path, *symbols, offset=0, metadata=0):
        """Symbols are 0x100 bytes each, from `start`."""
        self.system(3, "ProcessMapping", varuints(start + pid, start, start + 0x1000, offset)
                    + utf8(path) + varuints(metadata) + utf8("") + utf8(""), pid)
        for at, name in zip(range(start, start + 0x1000, 0x100), symbols):
            self.system(4, "ProcessSymbol", varuints(at, start + pid, at, at + 0xFF) + utf8(name),
                        pid)
        return self

    def sample(self, name, value, **header):
        return self.event(("Universal.Events", 1 + (name != "cpu"), name), varuints(value),
                          fields={"Value": b"\x15"}, **header)

    def whole(self):
        return bytes(self.data) + u32(0)
