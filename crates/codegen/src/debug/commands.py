

# The frames of the running process, and the commands that show them.


def all_frames():
    frame = gdb.newest_frame()
    while frame is not None:
        yield frame
        frame = frame.older()


def running():
    """The address of the process that the selected thread runs, or 0."""
    return next((int(it.read_var(RUNNING)) for it in all_frames() if it.name() == ENTER), 0)


def require_running():
    if gdb.selected_thread() is None or not running():
        raise gdb.GdbError("This thread is not running an Erlang process.")
    return running()


class Call:
    """A frame on the stack of a process, which is in a call."""

    def __init__(self, address):
        self.address = address
        self.descriptor = word(address, Frame.DESCRIPTOR)
        self.resume = word(address, Frame.INDICES) & Frame.RESUME_MASK
        self.words = self.field(Descriptor.FRAME_WORDS)
        self.origins = word(self.descriptor, Descriptor.ORIGINS)
        self.bitmaps = (self.words - Frame.HEADER + 31) // 32
        self.row = self.descriptor + self.field(Descriptor.RESUMES)
        self.row += 4 * (1 + self.bitmaps) * (self.resume - 1)

    def field(self, index):
        return number(self.descriptor + Descriptor.WORDS * WORD + 4 * index, 4)

    def is_native(self):
        return self.field(Descriptor.SITES) != 0

    def is_bottom(self):
        return self.origins == 0

    def places(self):
        """The function and line of the call, then those of the calls that it was inlined through."""
        index = number(self.row, 4)
        # A loop head has no site, and site 0 names the function.
        index = 0 if index == Site.ABSENT else index
        while index != Site.ABSENT:
            site = self.descriptor + Descriptor.WORDS * WORD + 4 * Descriptor.FIELDS
            site += index * Site.SIZE
            origin = number(site + Site.origin, 2)
            origin = self.origins + (0 if origin == Site.HIDDEN else origin) * Origin.WORDS * WORD
            module, name = (atom_text(word(origin, it)) for it in (Origin.MODULE, Origin.NAME))
            function = "%s:%s/%d" % (module, name, word(origin, Origin.ARITY))
            yield function + line_text(origin, number(site + Site.location, 4))
            distance = number(site + Site.inlined_at, 2)
            index = index - distance if distance else Site.ABSENT

    def terms(self):
        lines = c_string(word(self.origins, -1)).split("\n")
        names = dict(it.split("=") for line in lines[self.resume - 1 :][:1] for it in line.split())
        live = number(self.row + 4, 4 * self.bitmaps)
        slots = [slot for slot in range(live.bit_length()) if live >> slot & 1]
        named = [(names.get(str(it), "slot %d" % it), word(self.address, Frame.HEADER + it)) for it in slots]
        return sorted(named, key=lambda it: it[0].startswith("slot "))


def line_text(origin, location):
    if location == Site.ABSENT:
        return ""
    table = word(origin, Origin.LINES)
    line = number(table + LineTable.ROWS * WORD + location * 4, 4)
    return " at %s:%d" % (c_string(word(table, LineTable.FILE)), line) if line else ""


def function_frames():
    """gdb's frames for the Erlang function that is running: those inlined into it, then its own."""
    found = []
    for frame in all_frames():
        if re.fullmatch(r"(?!leaf\.|transfer\.).+:.+/\d+(\.\d+)?", frame.name() or ""):
            found.append(frame)
            if frame.type() != gdb.INLINE_FRAME:
                break
    return found


def variables(frame):
    """Those of the statement that one of gdb's frames is in."""
    if frame.function() is None or frame.block().function is not None:
        return []
    named = [(it.name, it.value(frame)) for it in frame.block() if it.is_variable and it.name != "self"]
    named.sort(key=lambda it: (int(it[1].address), it[0]))
    return [(name, int(value)) for name, value in named if int(value) != Tag.NONE]


def callers(process, is_in_function):
    """The frames that wait for the code that is running, from the innermost."""
    call = Call(word(process, Process.Frame))
    # A return has reached the function, which has yet to take its frame off the chain.
    if is_in_function and 0 < word(process, Process.Resume) <= Frame.RESUME_MASK:
        call = Call(call.address + call.words * WORD)
    while not call.is_bottom():
        if call.is_native():
            yield call
        call = Call(call.address + call.words * WORD)


def own_terms(process, function):
    """What is known of the running function's terms without its variables."""
    state = word(process, Process.Resume)
    if state == 0:
        arity = int(re.search(r"/(\d+)[.\d]*$", function).group(1))
        return [("argument %d" % (at + 1), word(word(process, Process.X), at)) for at in range(arity)]
    if state == NO_TERMS & WORD_MASK:
        return []
    return Call(state if state > Frame.RESUME_MASK else word(process, Process.Frame)).terms()


def backtrace(process):
    """The place of each frame, with its terms."""
    for frame in all_frames():
        native = re.fullmatch(r"(?:leaf|transfer)\.(.+/\d+)\W*", frame.name() or "")
        if native:
            yield native.group(1) + " (native)", []
    frames = function_frames()
    for frame in frames:
        line = frame.find_sal()
        place = frame.name() + (" at %s:%d" % (line.symtab.filename, line.line) if line.symtab else "")
        if frame.type() == gdb.INLINE_FRAME:
            yield place + " (inlined)", variables(frame)
        else:
            yield place, variables(frame) or own_terms(process, frame.name())
    for call in callers(process, bool(frames)):
        *inlined, own = call.places()
        yield from ((place + " (inlined)", []) for place in inlined)
        yield own, call.terms()


class Backtrace(gdb.Command):
    """Print the frames of the Erlang process that this thread runs, with their live terms.
Usage: erlang-backtrace [COUNT]
It prints the innermost COUNT frames, or 50."""

    def __init__(self):
        super().__init__("erlang-backtrace", gdb.COMMAND_STACK)

    def invoke(self, argument, from_tty):
        count = int(gdb.parse_and_eval(argument)) if argument else 50
        process = require_running()
        gdb.write("Process %s\n" % term_text(word(process, Process.Pid)))
        frames = backtrace(process)
        for depth, (place, terms) in enumerate(itertools.islice(frames, max(count, 0))):
            gdb.write("#%-2d %s\n" % (depth, place))
            for name, term in terms:
                gdb.write("      %s = %s\n" % (name, term_text(term)))
        if next(frames, None):
            gdb.write("(more frames follow)\n")


class Term(gdb.Command):
    """Print a machine word as an Erlang term.
Usage: erlang-term EXPRESSION"""

    def __init__(self):
        super().__init__("erlang-term", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument, from_tty):
        gdb.write(term_text(int(gdb.parse_and_eval(argument))) + "\n")


def depth(process):
    """The distance from the caller's frame to the end of the stack, which a move does not change."""
    return sum(call.words for call in callers(process, True))


class Trap(gdb.Breakpoint):
    """A breakpoint for one command, which stops only if `wanted` says so."""

    def __init__(self, address, wanted):
        super().__init__("*%#x" % address, internal=True)
        self.wanted = wanted
        self.silent = True

    def stop(self):
        return self.wanted()


def statements(address):
    """The address and line of each statement of the function that has `address`."""
    table = gdb.find_pc_line(address).symtab
    rows = sorted((row.pc, row.line) for row in table.linetable() if row.line) if table else []
    firsts = {}
    for pc, line in rows:
        block = gdb.block_for_pc(pc)
        if block is not None and block.function is None:
            firsts.setdefault((block.start, block.end), (pc, line))
    return firsts.values()


class Next(gdb.Command):
    """Run until this Erlang process starts another line of this function, or of a caller.
Usage: erlang-next
An Erlang call is a jump, so gdb's own `next` follows it into the function that is called."""

    def __init__(self):
        super().__init__("erlang-next", gdb.COMMAND_RUNNING)

    def invoke(self, argument, from_tty):
        process = require_running()
        pid, start = word(process, Process.Pid), depth(process)
        frames = function_frames()
        line = frames[0].find_sal().line if frames else None
        code = {word(call.descriptor, Descriptor.CODE) for call in callers(process, bool(frames))}
        code.update(frame.pc() for frame in frames)
        places = {place for address in code for place in statements(address)}

        def arrived(other):
            now = running()
            return word(now, Process.Pid) == pid and depth(now) < start + (other != line)

        traps = [Trap(pc, lambda other=other: arrived(other)) for pc, other in places]
        try:
            gdb.execute("continue")
            if any(trap.hit_count for trap in traps):
                gdb.execute("frame")
        finally:
            for trap in traps:
                trap.delete()


def is_entry(address):
    """Whether `address` is on the first line of an Erlang function, and before any statement."""
    block, line = gdb.block_for_pc(address), gdb.find_pc_line(address)
    function = block and block.function
    if not function or not block.superblock.is_static or line.symtab.producer != PRODUCER:
        return False
    return line.line == function.line


def function_start(entry):
    return int(gdb.block_for_pc(entry).function.value().address)


class IsCall(gdb.Function):
    """False at the first line of an Erlang function, unless a call has just come there."""

    def __init__(self):
        super().__init__("_erlang_is_call")
        self.called = set()
        self.traps = {}

    def watch(self, breakpoint, entries):
        """Only a call runs a function's first instruction. A return comes in after it, and so does
        an entry that starts over once it has yielded or grown the stack."""
        starts = {function_start(it.address) for it in entries}
        self.traps[breakpoint.number] = [Trap(start, self.note) for start in starts]

    def forget(self, breakpoint):
        for trap in self.traps.pop(breakpoint.number, []):
            trap.delete()

    def note(self):
        self.called.add(running())
        return False

    def invoke(self):
        pc = gdb.newest_frame().pc()
        if not is_entry(pc) or pc == function_start(pc):
            return True
        process = running()
        was_called = process in self.called
        self.called.discard(process)
        return was_called and word(process, Process.Resume) == 0


def adjust(breakpoint):
    """Keeps a new breakpoint from stopping at a function's entry more often than was meant."""
    places = getattr(breakpoint, "locations", []) if breakpoint.visible else []
    entries = [place for place in places if is_entry(place.address)]
    is_on_line = re.search(r"(^|:|-line )\d+$", breakpoint.location or "") if entries else None
    if is_on_line and len(entries) < len(places):
        # A line with a whole clause on it stands for the clause's body.
        for entry in entries:
            entry.enabled = False
    elif entries and not breakpoint.location.startswith("*"):
        asked = " && (%s)" % breakpoint.condition if breakpoint.condition else ""
        breakpoint.condition = "$_erlang_is_call()" + asked
        IS_CALL.watch(breakpoint, entries)


class TermPrinter:
    def __init__(self, value):
        self.value = value

    def to_string(self):
        return term_text(int(self.value))


def printer_for(value):
    return TermPrinter(value) if value.type.name == TERM_TYPE else None


Backtrace()
Term()
Next()
IS_CALL = IsCall()
gdb.events.breakpoint_deleted.connect(IS_CALL.forget)
gdb.events.breakpoint_created.connect(adjust)
gdb.current_objfile().pretty_printers.append(printer_for)
