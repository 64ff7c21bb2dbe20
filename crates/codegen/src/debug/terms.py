
# Terms as text, read from memory alone so that a core file will do.

import itertools
import re
import struct

import gdb

RESERVED = set(
    "after and andalso band begin bnot bor bsl bsr bxor case catch cond div else end fun if let "
    "maybe not of or orelse receive rem try when xor".split()
)
ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\\": "\\\\"}
WORD_MASK = (1 << 8 * WORD) - 1
MOST_DEPTH = 40


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def number(address, size):
    return int.from_bytes(read(address, size), "little")


def word(address, index=0):
    return number(address + index * WORD, WORD)


def c_string(address):
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace")


def quoted(text, quote):
    def escape(c):
        if c == quote:
            return "\\" + c
        return ESCAPES.get(c) or (c if c.isprintable() else "\\x{%X}" % ord(c))

    return quote + "".join(map(escape, text)) + quote


def atom_text(term):
    record = term - Tag.ATOM
    # No name is longer, but what is no atom may seem to be.
    length = min(number(record + Atom.LENGTH, 4), 1024)
    name = read(record + Atom.NAME, length).decode("utf-8", "replace")
    is_plain = re.fullmatch(r"[a-z][A-Za-z0-9_@]*", name) and name not in RESERVED
    return name if is_plain else quoted(name, "'")


def foreign_text(address):
    count = address + (Foreign.NODE + 1) * WORD + 4
    digits = [number(count + 4 + 4 * at, 4) for at in range(min(number(count, 4), 5))]
    node, sort = atom_text(word(address, Foreign.NODE)), word(address, Foreign.SORT)
    if sort == Foreign.PID:
        return "<%s.%d.%d>" % (node, *digits)
    if sort == Foreign.PORT:
        return "#Port<%s.%d>" % (node, digits[1] << 32 | digits[0])
    return "#Ref<%s>" % ".".join([node, *map(str, reversed(digits))])


def small(term):
    if term & Tag.PRIMARY_MASK != Tag.SMALL:
        return None
    return (term - (term >> 8 * WORD - 1 << 8 * WORD)) >> Tag.SMALL_SHIFT


def is_text(codes):
    return len(codes) > 0 and all(c is not None and (32 <= c < 127 or c in (9, 10, 13)) for c in codes)


def is_cell(term):
    return term & Tag.PRIMARY_MASK == Tag.CONS


class Boxed:
    """A term that starts with a header."""

    def __init__(self, term):
        self.address = term - Tag.BOXED
        header = word(self.address)
        self.kind = (header & Tag.KIND_MASK) >> Tag.KIND_SHIFT
        self.size = header >> Tag.SIZE_SHIFT

    def fields(self, first=0):
        return (word(self.address, 1 + at) for at in range(first, self.size))

    def payload(self):
        return read(self.address + WORD, self.size * WORD)


def trie_pairs(term):
    if is_cell(term):
        yield word(term - Tag.CONS, 0), word(term - Tag.CONS, 1)
    else:
        node = Boxed(term)
        for child in node.fields(1 if node.kind == Kind.HashNode else 0):
            yield from trie_pairs(child)


class Writer:
    """Writes one term, of which it shows as many parts as `set print elements` allows."""

    def __init__(self):
        self.room = gdb.parameter("print elements") or 1 << 30
        self.depth = 0

    def term(self, term):
        self.room -= 1
        self.depth += 1
        try:
            return self.text(term) if self.depth < MOST_DEPTH else "..."
        except gdb.MemoryError:
            return "<unreadable %#x>" % term
        finally:
            self.depth -= 1

    def each(self, items, show=None):
        texts = []
        for item in items:
            if self.room <= 0:
                texts.append("...")
                break
            texts.append((show or self.term)(item))
        return ",".join(texts)

    def text(self, term):
        if small(term) is not None:
            return str(small(term))
        if is_cell(term):
            return self.list(term)
        if term & Tag.PRIMARY_MASK == Tag.BOXED:
            return self.boxed(Boxed(term))
        if term & Tag.SECONDARY_MASK == Tag.ATOM:
            return atom_text(term)
        if term & Tag.SECONDARY_MASK == Tag.PID:
            return "<0.%d.%d>" % divmod(term >> Tag.PID_SHIFT, 1 << 32)[::-1]
        if term & Tag.PORT_MASK == Tag.PORT:
            return "#Port<0.%d>" % (term >> Tag.PORT_SHIFT)
        if term == Tag.NIL:
            return "[]"
        return "<not live>" if term == Tag.NONE else "<no term %#x>" % term

    def list(self, term):
        items = []
        while is_cell(term) and len(items) <= self.room:
            items.append(word(term - Tag.CONS, 0))
            term = word(term - Tag.CONS, 1)
        codes = [small(item) for item in items]
        if is_text(codes) and (term == Tag.NIL or is_cell(term)):
            self.room -= len(items) // 8
            return quoted("".join(map(chr, codes)), '"') + ("..." if is_cell(term) else "")
        shown = self.each(items)
        if term == Tag.NIL or is_cell(term):
            return "[%s]" % (shown or "...")
        return "[%s|%s]" % (shown, self.term(term))

    def boxed(self, it):
        if it.kind == Kind.Tuple:
            return "{%s}" % self.each(it.fields())
        if it.kind == Kind.FlatMap:
            return "#" + self.pairs(zip(Boxed(next(it.fields())).fields(), it.fields(1)), "=>")
        if it.kind == Kind.HashMap:
            return "#" + self.pairs(trie_pairs(next(it.fields(1))), "=>")
        if it.kind == Kind.Record:
            module, name, _, names = Boxed(next(it.fields())).fields()
            fields = self.pairs(zip(Boxed(names).fields(), it.fields(1)), "=")
            return "#%s:%s%s" % (atom_text(module), atom_text(name), fields)
        if it.kind == Kind.Fun:
            return self.fun(it)
        if it.kind in (Kind.Slice, Kind.InlineBits):
            return self.bits(it)
        if it.kind in (Kind.BigPositive, Kind.BigNegative):
            sign = "-" if it.kind == Kind.BigNegative else ""
            value = int.from_bytes(it.payload(), "little")
            # Python refuses to write a very long integer in decimal.
            return sign + ("%d" if value.bit_length() < 8192 else "16#%X") % value
        if it.kind == Kind.Float:
            digits, _, exponent = repr(struct.unpack("<d", it.payload())[0]).partition("e")
            digits += "" if "." in digits else ".0"
            return digits + ("e%d" % int(exponent) if exponent else "")
        if it.kind == Kind.Reference:
            low, high, owner = struct.unpack("<III", it.payload()[:12])
            return "#Ref<0.%d.%d.%d>" % (owner, high, low)
        if it.kind == Kind.External:
            return foreign_text(it.address)
        return "#Ref<resource>" if it.kind == Kind.Resource else "<no term at %#x>" % it.address

    def pairs(self, pairs, sign):
        return "{%s}" % self.each(pairs, lambda it: " ".join([self.term(it[0]), sign, self.term(it[1])]))

    def fun(self, it):
        record = next(it.fields())
        module, name = atom_text(word(record, Fun.MODULE)), atom_text(word(record, Fun.NAME))
        form = "fun %s:%s/%d" if word(record, Fun.KIND) == FunKind.External else "#Fun<%s:%s/%d>"
        return form % (module, name, word(record, Fun.ARITY))

    def bits(self, it):
        start, skip = it.address + Bits.INLINE_BYTES * WORD, 0
        if it.kind == Kind.Slice:
            start, skip = word(it.address, Bits.SLICE_ADDRESS), word(it.address, Bits.SLICE_OFFSET)
        whole = word(it.address, Bits.SIZE)
        size = min(whole, 8 * max(self.room, 1))
        self.room -= size // 64
        data = read(start, (skip + size + 7) // 8)
        value = int.from_bytes(data, "big") >> 8 * len(data) - skip - size & (1 << size) - 1
        count, odd = divmod(size, 8)
        data = (value >> odd).to_bytes(count, "big")
        parts = [quoted(data.decode(), '"')] if is_text(data) and not odd else list(map(str, data))
        parts += ["%d:%d" % (value & (1 << odd) - 1, odd)] if odd else []
        return "<<%s>>" % ",".join(parts + ["..."] * (size < whole))


def term_text(term):
    return Writer().term(term & WORD_MASK)
