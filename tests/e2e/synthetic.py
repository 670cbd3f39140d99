"""Builds perf.data from scratch, so that a test can put any record at any time and address.

    data = Recording(sample_type=BASIC | CALLCHAIN)
    data.comm(7, "spin")
    data.mmap(7, 0x1000, 0x4000, "/bin/spin")
    data.sample(7, 0x1234, chain=[USER_CONTEXT, 0x1234, 0x2345])
    data.write(path)

Each record happens a microsecond after the one before, unless it is given a `time`.
"""
import platform
import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER = (
    1 << bit for bit in range(14))
IDENTIFIER = 1 << 16
BASIC = IP | TID | TIME | PERIOD
KERNEL, USER = 1, 2
KERNEL_CONTEXT, USER_CONTEXT, DEFERRED_CONTEXT = 2**64 - 128, 2**64 - 512, 2**64 - 640
INHERIT, EXCLUDE_KERNEL, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1, 5, 18, 38  # flag bits of the attribute


class Recording:
    """`order` is "<" or ">". The events have the ids 100, 101 and so on. `attr` holds further fields of theirs."""

    def __init__(self, sample_type=BASIC, events=("cpu-clock",), order="<", architecture="x86_64", version="6.1.0",
                 flags=(SAMPLE_ID_ALL,), attr_size=128, **attr):
        self.sample_type, self.events, self.order, self.flags = sample_type, events, order, flags
        self.attr_size, self.attr_fields = attr_size, attr
        self.records = []
        self.now = 10**9
        self.features = {3: self.string(platform.node()), 4: self.string("0.0-synthetic"), 5: self.string(version),
                         6: self.string(architecture), 7: self.pack("II", 4, 4)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    @staticmethod
    def padded(text):
        raw = text if isinstance(text, bytes) else str(text).encode()
        return raw + bytes(8 - len(raw) % 8)

    def string(self, text):
        return self.pack("I", len(self.padded(text))) + self.padded(text)

    def frame(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body=b"", misc=0):
        self.records.append(self.frame(kind, body, misc))

    def tick(self, time):
        self.now = self.now + 1000 if time is None else time
        return self.now

    def selected(self, *fields):
        return b"".join(value for bit, value in fields if self.sample_type & bit)

    def kernel_record(self, kind, body, pid, tid=None, misc=0, time=None, event=0):
        identity = self.pack("Q", 100 + event)
        trailer = self.selected((TID, self.pack("ii", pid, tid or pid)), (TIME, self.pack("Q", self.tick(time))),
                                (ID, identity), (STREAM_ID, identity), (CPU, bytes(8)), (IDENTIFIER, identity))
        self.record(kind, body + (trailer if SAMPLE_ID_ALL in self.flags else b""), misc)

    def comm(self, pid, name, tid=None, is_exec=False, time=None):
        self.kernel_record(3, self.pack("ii", pid, tid or pid) + self.padded(name), pid, tid, is_exec << 13, time)

    def mmap(self, pid, start, size, path, offset=0, mode=USER, build_id=None, identity=(0, 0, 0, 0), protection=5,
             time=None):
        """`build_id` is hexadecimal. `identity` is the major, minor, inode and generation of the file."""
        raw_id = bytes.fromhex(build_id or "")
        file = self.pack("B3x20s", len(raw_id), raw_id) if build_id else self.pack("IIQQ", *identity)
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + file + self.pack("II", protection, 2)
        self.kernel_record(10, body + self.padded(path), pid, misc=mode | bool(build_id) << 14, time=time)

    def task(self, kind, pid, tid, parent, time):
        time = self.tick(time)
        self.kernel_record(kind, self.pack("iiiiQ", pid, parent, tid or pid, parent, time), pid, tid, time=time)

    def fork(self, parent, pid, tid=None, time=None):
        self.task(7, pid, tid, parent, time)

    def exit(self, pid, tid=None, time=None):
        self.task(4, pid, tid, pid, time)

    def sample(self, pid, ip, tid=None, mode=USER, time=None, period=1, cpu=0, address=0, event=0, read=(), chain=(),
               raw=b"", branches=(), tail=b""):
        """`read` is words, `branches` is (from, to, flags), and `tail` is the bytes of all later fields."""
        identity = self.pack("Q", 100 + event)
        self.record(9, self.selected(
            (IDENTIFIER, identity), (IP, self.pack("Q", ip)), (TID, self.pack("ii", pid, tid or pid)),
            (TIME, self.pack("Q", self.tick(time))), (ADDR, self.pack("Q", address)), (ID, identity),
            (STREAM_ID, identity), (CPU, self.pack("II", cpu, 0)), (PERIOD, self.pack("Q", period)),
            (READ, self.words(read)), (CALLCHAIN, self.words([len(chain), *chain])),
            (RAW, self.pack("I", len(raw)) + raw),
            (BRANCH_STACK, self.words([len(branches), *(word for branch in branches for word in branch)]))) + tail,
            mode)

    def finish_round(self):
        self.record(68)

    def build_id(self, path, digits, mode=USER):
        raw = bytes.fromhex(digits)
        entry = self.frame(0, self.pack("i20sB3x", -1, raw, len(raw)) + self.padded(path), mode | 1 << 15)
        self.features[2] = self.features.get(2, b"") + entry

    def clock_data(self, wall, reading):
        """One instant on the wall clock and on CLOCK_MONOTONIC."""
        self.features[29] = self.pack("IIQQ", 1, 1, wall, reading)

    def attr(self, index):
        field = self.attr_fields.get
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in self.flags)
        return self.pack("IIQQQQQIIQQQQI", field("type", 1), self.attr_size, field("config", index),
                         field("period", 1), self.sample_type, field("read_format", 0), flags, 0, 0, 0, 0,
                         field("branch_sample_type", 0), field("regs_user", 0), field("stack_user", 0)
                         ).ljust(self.attr_size, b"\0")[:self.attr_size]

    def all_features(self):
        names = b"".join(self.attr(index) + self.pack("I", 1) + self.string(name) + self.pack("Q", 100 + index)
                         for index, name in enumerate(self.events))
        return sorted({12: self.pack("II", len(self.events), self.attr_size) + names, **self.features}.items())

    def as_pipe(self):
        attrs = [self.frame(64, self.attr(index) + self.pack("Q", 100 + index)) for index in range(len(self.events))]
        features = [self.frame(80, self.pack("Q", number) + body + bytes(-len(body) % 8))
                    for number, body in self.all_features()]
        return self.pack("QQ", 0x32454c4946524550, 16) + b"".join(attrs + features + self.records)

    def as_file(self):
        count, features, data = len(self.events), self.all_features(), b"".join(self.records)
        attrs = b"".join(self.attr(index) + self.pack("QQ", 104 + 8 * index, 8) for index in range(count))
        data_offset = 104 + 8 * count + len(attrs)
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for _, body in features:
            table += self.pack("QQ", offset, len(body))
            offset += len(body)
        bitmap = sum(1 << number for number, _ in features)
        header = self.words([0x32454c4946524550, 104, self.attr_size + 16, 104 + 8 * count, len(attrs), data_offset,
                             len(data), 0, 0, *(bitmap >> shift & 2**64 - 1 for shift in range(0, 256, 64))])
        ids = self.words(range(100, 100 + count))
        return header + ids + attrs + data + table + b"".join(body for _, body in features)

    def write(self, path, pipe=False):
        path.write_bytes(self.as_pipe() if pipe else self.as_file())
        return path
