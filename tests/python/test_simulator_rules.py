"""Each of the simulator's rules catches its mistake, lets the mended kernel pass, and can be
waived. Also its scheduling and its counts."""

import ctypes
import mmap
import re

import numpy as np
import pytest

from ptx_support import ROOT, module, refusal, run, words
from simulator import Simulator

OTHER_WARP = "xor.b32 %r0, %t, 32; mad.lo.u32 %r1, %r0, 4, %s; mad.wide.u32 %d1, %r0, 4, %a0;"
OTHER_LANE = OTHER_WARP.replace("32;", "1;")
COPY = "cp.async.ca.shared.global [%own_s], [%own], 4; cp.async.commit_group;"
FIRST_WARP = "setp.lt.u32 %p0, %t, 32;"
# These run as sm_90. One thread copies, and the mbarrier lies after the data.
MBARRIER = "setp.eq.u32 %p7, %t, 0; @%p7 mbarrier.init.shared.b64 [%s+2048], 1;"
READY = f"{MBARRIER} bar.sync 0;"
EXPECT = "@%p7 mbarrier.arrive.expect_tx.shared.b64 _, [%s+2048], 256;"
BULK = (
    "@%p7 cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes "
    "[%s], [%a0], 256, [%s+2048];"
)
FETCH = f"{EXPECT} {BULK}"
SEND = (
    "@%p7 cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], 256;cp.async.bulk.commit_group;"
)
FILL = "setp.eq.u32 %p7, %t, 0; st.shared.u32 [%own_s], %t;"
PUBLISH = "fence.proxy.async; bar.sync 0;"
SENT = "cp.async.bulk.wait_group 0;"
SOURCE_READ = "cp.async.bulk.wait_group.read 0;"
ARRIVE = "@%p7 mbarrier.arrive.shared.b64 _, [%s+2048];"
MAP = "setp.eq.u32 %p7, %t, 0; mov.u64 %d2, map;" + "".join(
    f"@%p7 tensormap.replace.tile.{field}.global.b1024.b{bits} [%d2], {operands};"
    for field, bits, operands in [
        ("global_address", 64, "%a0"),
        ("global_dim", 32, "0, 256"),
        ("box_dim", 32, "0, 256"),
        ("element_stride", 32, "0, 1"),
    ]
)
RELEASE = "@%p7 fence.proxy.tensormap::generic.release.gpu;"
ACQUIRE = "@%p7 fence.proxy.tensormap::generic.acquire.gpu [%d2], 128;"
BOX = (
    f"{READY} {EXPECT} @%p7 cp.async.bulk.tensor.1d.shared::cta.global"
    ".mbarrier::complete_tx::bytes [%s], [%d2, {%r9}], [%s+2048];"
)

# These run as sm_90 with four warps. Both operands are the same 128 bytes.
FACTORS = (
    "st.shared.u32 [%own_s], 0; fence.proxy.async; bar.sync 0; shr.u32 %r9, %s, 4;"
    "cvt.u64.u32 %d9, %r9; mov.u32 %r4, 0; mov.u32 %r5, 0; mov.u32 %r6, 0; mov.u32 %r7, 0;"
)
FENCE = "wgmma.fence.sync.aligned;"
PRODUCT = "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %d9, %d9, 0, 1, 1, 0, 0;"
OF_REGISTERS = PRODUCT.replace("%d9,", "{%r4, %r5, %r6, %r7},", 1).replace(", 0;", ";")
COMMIT = "wgmma.commit_group.sync.aligned;"
DONE = "wgmma.wait_group.sync.aligned 0;"
STARTED = f"{FACTORS} {FENCE} {PRODUCT} {COMMIT}"


def wait(parity=0, guard=""):
    return (
        f"{{ setp.eq.u32 %p6, 0, 0; AGAIN: {guard} mbarrier.try_wait.parity.shared.b64 %p6, "
        f"[%s+2048], {parity}; @!%p6 bra AGAIN; }}"
    )


# The kernel breaks the rule without the part in «», and is sound with it.
MISTAKES = {
    "out-of-bounds": {
        "global": "add.u64 %own, %own, 4; «sub.u64 %own, %own, 4;» st.global.u32 [%own], %t;",
        "before global": "sub.u64 %own, %own, 4; «add.u64 %own, %own, 4;» ld.u32 %r0, [%own];",
        "shared": "mov.u32 %r0, 4096; «mov.u32 %r0, 4092;» add.u32 %r0, %r0, %s;"
        "st.shared.u32 [%r0], 1;",
        "static shared": ".shared .b32 x[2], y[2]; mov.u32 %r0, x; «mov.u32 %r0, y; "
        "sub.u32 %r0, %r0, 4;» st.shared.u32 [y], 1; st.shared.u32 [%r0+8], 1;",
        "local": ".local .b32 x[2]; mov.u64 %d0, x+8; «mov.u64 %d0, x+4;» st.local.u32 [%d0], 1;",
        "copy": "mov.u32 %r0, 16; «mov.u32 %r0, 0;» "
        "cp.async.cg.shared.global [%s], [%a0+256], 16, %r0; cp.async.wait_all;",
    },
    "read-only": {
        "constant": "cvta.const.u64 %d0, table; «mov.u64 %d0, %own;» st.u32 [%d0], 1;",
    },
    "misaligned": {
        "global": "add.u64 %d0, %a0, 2; «mov.u64 %d0, %a0;» ld.global.u32 %r0, [%d0];",
        "vector": "add.u32 %r0, %s, 8; «mov.u32 %r0, %s;» ld.shared.v2.u64 {%d0, %d1}, [%r0];",
        "matrix": "add.u32 %r0, %s, 8; «mov.u32 %r0, %s;»"
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r0];",
    },
    "undefined-value": {
        "stored": "«mov.u32 %r0, 1;» add.u32 %r1, %r0, 1; st.global.u32 [%own], %r1;",
        "address": "«mov.u32 %r0, 0;» and.b32 %r1, %r0, 0x40000000; shr.u32 %r1, %r1, 28;"
        "add.u32 %r1, %r1, %s; ld.shared.u32 %r2, [%r1];",
        "branch": "«mov.u32 %r0, 1;» setp.eq.u32 %p0, %r0, 1; @%p0 bra END; END:",
        "masked load": f"{FIRST_WARP} «mov.u32 %r0, 0;» @%p0 ld.global.u32 %r0, [%own];"
        "st.global.u32 [%own], %r0;",
        "shared": "«st.shared.u32 [%own_s], 1;» ld.shared.u32 %r0, [%own_s]; st.u32 [%own], %r0;",
        "half a word": "st.shared.u16 [%own_s], 1; «st.shared.u16 [%own_s+2], 1;»"
        "ld.shared.u32 %r0, [%own_s]; st.u16 [%own], %r0; st.u32 [%own], %r0;",
        "through memory": "«mov.u32 %r0, 1;» st.shared.u32 [%own_s], %r0; .local .b32 x;"
        "ld.shared.u32 %r1, [%own_s]; st.local.u32 [x], %r1; ld.local.u32 %r2, [x];"
        "st.u32 [%own], %r2;",
        "packed": "mov.b16 %h0, 1; «mov.b16 %h1, 1;» mov.b32 %r0, {%h0, %h1};"
        "add.f16x2 %r0, %r0, %r0; st.u16 [%own], %r0; prmt.b32 %r1, %r0, 0, 0x32;"
        "st.u16 [%own], %r1;",
        "shuffled": "setp.ne.u32 %p0, %t, 5; «mov.u32 %r0, 1;» @%p0 mov.u32 %r0, 1;"
        "shfl.sync.idx.b32 %r1, %r0, 5, 31, -1; @%p0 st.u32 [%own], %r1;",
        "multiplied": "«mov.u32 %r1, 0;» mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 "
        "{%r2, %r3}, {%t, %t}, {%r1}, {%t, %t}; st.u32 [%own], %r3;",
        "skipped": f"{FIRST_WARP} add.u32 %r5, %t, 1; st.u32 [%own], %r5; «mov.u32 %r0, 0;»"
        "@%p0 bra END; mov.u32 %r0, 1; END: st.u32 [%own], %r0;",
        "atomic": "«st.shared.u32 [%own_s], 0;» red.shared.add.u32 [%own_s], 1;",
    },
    "shared-race": {
        "an mbarrier's initialisation": f"{MBARRIER} bar.warp.sync -1; «bar.sync 0;» {wait(1)}",
        "an mbarrier in use": f"{READY} {ARRIVE} bar.sync 0; {FIRST_WARP} {wait(0, '@%p0')}"
        "setp.eq.u32 %p1, %t, 32; «bar.sync 0;» @%p1 mbarrier.inval.shared.b64 [%s+2048];",
        "a relaxed mbarrier": f"{READY} @%p7 st.shared.u32 [%s], 1; «bar.sync 0;»"
        f"@%p7 mbarrier.arrive.relaxed.cta.shared.b64 _, [%s+2048]; {wait()}"
        "setp.ge.u32 %p0, %t, 32; @%p0 ld.shared.u32 %r0, [%s];",
        "written after an mbarrier's arrival": f"{READY} {ARRIVE} @%p7 st.shared.u32 [%s], 1;"
        f"{wait()} «bar.sync 0;» setp.ge.u32 %p0, %t, 32; @%p0 ld.shared.u32 %r0, [%s];",
        "read after write": f"{OTHER_WARP} st.shared.u32 [%own_s], %t; «bar.sync 0;»"
        "ld.shared.u32 %r2, [%r1];",
        "write after read": f"{OTHER_WARP} st.shared.u32 [%own_s], %t; bar.sync 0;"
        "ld.shared.u32 %r2, [%r1]; «bar.sync 0;» st.shared.u32 [%own_s], 0;",
        "the last reader writes": "ld.shared.u32 %r2, [%s]; setp.eq.u32 %p0, %t, 63;"
        "bar.warp.sync -1; «bar.sync 0;» @%p0 st.shared.u32 [%s], 0;",
        "different values": "shr.u32 %r0, %t, 5; «mov.u32 %r0, 7;» st.shared.u32 [%s], %r0;",
        "one byte": f"{FIRST_WARP} @%p0 st.shared.u8 [%s+3], 1; «bar.sync 0;»"
        "@!%p0 ld.shared.u32 %r0, [%s];",
        "a copy that only its thread waited for": f"{OTHER_WARP} {COPY} bar.sync 0;"
        "cp.async.wait_all; «bar.sync 0;» setp.ge.u32 %p0, %t, 32; @%p0 ld.shared.u32 %r2, [%r1];",
        "arriving does not wait": f"{OTHER_WARP} {FIRST_WARP} @%p0 bar.arrive 1, 64;"
        "@%p0 st.shared.u32 [%own_s], 1; @!%p0 bar.sync 1, 64; «@%p0 bar.arrive 2, 64;"
        "@!%p0 bar.sync 2, 64;» @!%p0 ld.shared.u32 %r2, [%r1];",
        "atomic": f"{FIRST_WARP} @%p0 st.shared.u32 [%s], 0; «bar.sync 0;»"
        "@!%p0 red.shared.add.u32 [%s], 1;",
    },
    "global-race": {
        "read after write": f"{OTHER_WARP} st.global.u32 [%own], %t; «bar.sync 0;»"
        "ld.global.u32 %r2, [%d1];",
        "write after read": f"{OTHER_WARP} {FIRST_WARP} @%p0 ld.global.u32 %r2, [%d1];"
        "«bar.sync 0;» @!%p0 st.global.u32 [%own], 1;",
        "atomic": f"{FIRST_WARP} @%p0 st.global.u32 [%a0], 0; «bar.sync 0;»"
        "@!%p0 red.global.add.u32 [%a0], 1;",
    },
    "global-collision": {
        "two stores": f"{OTHER_WARP}\n.loc 1 10 0\nst.global.u32 [%own], 1; «bar.sync 0;»"
        "\n.loc 1 11 0\nst.global.u32 [%d1], 2;",
    },
    "warp-race": {
        "shared": f"{OTHER_LANE} st.shared.u32 [%own_s], %t; «bar.warp.sync -1;»"
        "ld.shared.u32 %r2, [%r1];",
        "a broadcast": "shr.u32 %r0, %t, 5; mad.lo.u32 %r0, %r0, 4, %s; and.b32 %r1, %t, 31;"
        "st.shared.u32 [%r0], 1; bar.sync 0; ld.shared.u32 %r2, [%r0]; setp.eq.u32 %p0, %r1, 1;"
        "«bar.warp.sync -1;» @%p0 st.shared.u32 [%r0], 0;",
        "global": f"{OTHER_LANE} st.global.u32 [%own], %t; «bar.warp.sync -1;»"
        "ld.global.u32 %r2, [%d1];",
    },
    "async-copy": {
        "an operand of wgmma": f"{STARTED} «{DONE}» bar.sync 0; st.shared.u32 [%own_s], 1; {DONE}",
        "another warp's wgmma": f"{STARTED} bar.sync 0; {DONE} «bar.sync 0;»"
        "st.shared.u32 [%own_s], 1;",
        "a bulk load": f"{READY} {FETCH} bar.sync 0; «{wait()}» ld.shared.u32 %r0, [%own_s];"
        f"{wait()}",
        "another warp's wait": f"{READY} {FETCH} {FIRST_WARP} bar.sync 0; {wait(0, '@%p0')}"
        "«bar.sync 0;» ld.shared.u32 %r0, [%own_s];",
        "an earlier phase": f"{READY} {FETCH} {wait()} {PUBLISH} {wait()} bar.sync 0; {FETCH}"
        f"bar.sync 0; «{wait(1)}» ld.shared.u32 %r0, [%own_s]; {wait(1)}",
        "the source of a bulk store": f"{FILL} {PUBLISH} {SEND} «{SOURCE_READ}» bar.sync 0;"
        f"st.shared.u32 [%own_s], 0; {SENT}",
        "the target of a bulk store": f"{FILL} {PUBLISH} {SEND} {SOURCE_READ} «{SENT}» bar.sync 0;"
        "ld.global.u32 %r0, [%own];",
        "the source of a bulk load": f"{READY} {FETCH} bar.sync 0; «{wait()}»"
        f"st.global.u32 [%own], 1; {wait()}",
        "a copy that an mbarrier tracks": f"{READY} {COPY} cp.async.mbarrier.arrive.shared.b64 "
        f"[%s+2048]; bar.sync 0; {ARRIVE} «{wait()}» ld.shared.u32 %r0, [%s]; {wait()}",
        "no wait": f"{COPY} «cp.async.wait_group 0;» ld.shared.u32 %r0, [%own_s];"
        "cp.async.wait_all;",
        "too short a wait": f"{COPY} «cp.async.commit_group;» cp.async.wait_group 1;"
        "ld.shared.u32 %r0, [%own_s]; cp.async.wait_all;",
        "not committed": "cp.async.ca.shared.global [%own_s], [%own], 4; «cp.async.commit_group;»"
        "cp.async.wait_group 0; st.shared.u32 [%own_s], 0; cp.async.wait_all;",
    },
    "proxy-fence": {
        "multiplied after a write": STARTED.replace("fence.proxy.async;", "«fence.proxy.async;»")
        + DONE,
        "copied after a write": f"{FILL} «fence.proxy.async.shared::cta;» bar.sync 0;{SEND} {SENT}",
        "a fence for the other space": f"{FILL} fence.proxy.async.global; bar.sync 0;"
        f"«@%p7 fence.proxy.async;» {SEND} {SENT}",
        "a fence before the barrier in one warp": f"{FILL} {FIRST_WARP} @%p0 fence.proxy.async;"
        f"«@!%p0 fence.proxy.async;» bar.sync 0; {SEND} {SENT}",
        "overwritten after a read": f"{READY} {FETCH} {wait()} ld.shared.u32 %r0, [%own_s];"
        f"«fence.proxy.async;» bar.sync 0; {FETCH} {wait(1)}",
        "global memory": "st.global.u32 [%own], %t; «fence.proxy.async.global;»"
        f"{READY} {FETCH} {wait()}",
    },
    "mbarrier": {
        "overwritten": f"{READY} «@%p7 mbarrier.inval.shared.b64 [%s+2048];»"
        "@%p7 st.shared.u32 [%s+2052], 0;",
        "initialised twice": f"{READY} «@%p7 mbarrier.inval.shared.b64 [%s+2048];» {MBARRIER}",
        "a phase that none saw": f"{READY} {ARRIVE} «{wait()} bar.sync 0;» {ARRIVE}",
        "a phase that can be missed": f"{READY} {ARRIVE} {wait()}"
        f"«bar.sync 0;» {FIRST_WARP}"
        "@!%p0 st.volatile.global.u32 [%a0], 1; LOOP: ld.volatile.global.u32 %r0, [%a0];"
        f"setp.eq.u32 %p0, %r0, 0; @%p0 bra LOOP; {ARRIVE}",
        "noComplete": f"{READY} «exit;»"
        "@%p7 mbarrier.arrive.noComplete.shared.b64 %d0, [%s+2048], 1;",
    },
    "tensor-map": {
        "not released": f"{MAP} «{RELEASE}» {ACQUIRE} mov.u32 %r9, 0; {BOX} {wait()}",
        "not acquired": f"{MAP} {RELEASE} «{ACQUIRE}» mov.u32 %r9, 0; {BOX} {wait()}",
        "changed since": f"{MAP} {RELEASE} {ACQUIRE} {MAP} {RELEASE} «{ACQUIRE}» mov.u32 %r9, 0;"
        f"{BOX} {wait()}",
    },
    "async-register": {
        "sums read": f"{STARTED} «{DONE}» mov.u32 %r2, %r0; {DONE}",
        "sums written": f"{STARTED} «{DONE}» mov.u32 %r1, 0; {DONE}",
        "not committed": f"{FACTORS} {FENCE} {PRODUCT} «{COMMIT}» {DONE} mov.u32 %r2, %r0;"
        f"{COMMIT} {DONE}",
        "too short a wait": f"{STARTED} «{COMMIT}» {DONE.replace('0', '1')} mov.u32 %r2, %r0;"
        + DONE,
        "a left operand": f"{FACTORS} {FENCE} {OF_REGISTERS} {COMMIT} «{DONE}» mov.u32 %r7, 1;"
        + DONE,
        "sums as a left operand": f"{STARTED} «{DONE}» {FENCE}"
        f"{OF_REGISTERS.replace('%r0, %r1', '%r2, %r3').replace('%r4', '%r0')} {COMMIT} {DONE}",
        "sums of another shape": f"{STARTED} «{DONE}» {FENCE}"
        f"{PRODUCT.replace('n8', 'n16').replace('%r1', '%r1, %r2, %r3')} {COMMIT} {DONE}",
    },
    "wgmma-fence": {
        "first": f"{FACTORS} «{FENCE}» {PRODUCT} {PRODUCT} {COMMIT} {DONE}",
        "sums read": f"{STARTED} {DONE} mov.u32 %r2, %r0; «{FENCE}» {PRODUCT} {COMMIT} {DONE}",
        "a left operand": f"{FACTORS} {FENCE} mov.u32 %r6, 1; «{FENCE}» {OF_REGISTERS}"
        f"{COMMIT} {DONE}",
    },
    "pending-at-exit": {
        "wgmma": f"{STARTED} «{DONE}»",
        "a bulk load": f"{READY} {FETCH} «{wait()}»",
        "a bulk store": f"{FILL} {PUBLISH} {SEND} «{SOURCE_READ}»",
        "copy": f"{COPY} «cp.async.wait_all;»",
    },
    "divergence": {
        "part of a warpgroup": f"{FIRST_WARP} «setp.eq.u32 %p0, 0, 0;» @%p0 {FENCE}",
        "a descriptor for each warp": f"{FACTORS} and.b32 %r8, %t, 64; «mov.u32 %r8, 0;»"
        f"shr.u32 %r8, %r8, 3; mad.wide.u32 %d9, %r8, 1, %d9; {FENCE} {PRODUCT} {COMMIT} {DONE}",
        "uniform branch": "setp.lt.u32 %p0, %t, 5; «setp.lt.u32 %p0, %t, 32;»"
        "@%p0 bra.uni END; END:",
        "barrier": "setp.lt.u32 %p0, %t, 5; «setp.lt.u32 %p0, %t, 32;» @%p0 bra ELSE;"
        "bar.warp.sync -1; exit; ELSE: shfl.sync.idx.b32 %r0, %t, 0, 31, -1;",
        "outside the mask": "mov.u32 %r1, 0xffff; «mov.u32 %r1, -1;»"
        "shfl.sync.idx.b32 %r0, %t, 0, 31, %r1;",
    },
    "bad-operand": {
        "barrier": "mov.u32 %r0, 16; «mov.u32 %r0, 15;» bar.sync %r0;",
        "part of a warp": "mov.u32 %r0, 48; «mov.u32 %r0, 64;» bar.sync 0, %r0;",
        "copy": "mov.u32 %r0, 8; «mov.u32 %r0, 3;» "
        "cp.async.ca.shared.global [%own_s], [%own], 4, %r0; cp.async.wait_all;",
    },
    "deadlock": {
        "too few bytes": f"{READY} {EXPECT} «{BULK}» {wait()}",
        "too many bytes": f"{READY} «@%p7 mbarrier.expect_tx.shared.b64 [%s+2048], 128;» {BULK}"
        f"{EXPECT.replace('256', '128')} {wait()}",
        "barriers": "shr.u32 %r0, %t, 5; «mov.u32 %r0, 1;» bar.sync %r0;",
        "waiting": "«atom.global.exch.b32 %r0, [%a0], 1;» LOOP: ld.volatile.global.u32 %r0, [%a0];"
        "setp.eq.u32 %p0, %r0, 0; @%p0 bra LOOP;",
        "endless": "«exit;» LOOP: bra LOOP;",
    },
    "trap": {"trap": "«exit;» trap;"},
    "assertion": {
        "assertion": "«exit;» cvta.const.u64 %d0, table; call __assertfail, (%d0, %d0, 7, %d0, 1);"
    },
}
DECLARATIONS = """.global .align 128 .b8 map[128];
.const .align 4 .b8 table[4] = {110, 111, 0, 0};
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c,
    .param .b64 d, .param .b64 e);
"""
RULES = dict(
    re.findall(r'X\(\w+, "(.+)", \w+, (\w+)\)', (ROOT / "tools/sim/run/rules.h").read_text())
)


def attempt(body, **options):
    if re.search("mbarrier|bulk|wgmma", body):
        options["chip"] = "sm_90"
    block = 128 if "wgmma" in body else 64
    return run(body, words(64), before=DECLARATIONS, block=block, patience=100_000, **options)


def test_every_rule_is_tested_and_documented():
    elsewhere = (ROOT / "tests/python/test_simulator_tensor_memory.py").read_text()
    assert [rule for rule in RULES if rule not in MISTAKES and f'"{rule}"' not in elsewhere] == []
    manual = (ROOT / "docs/simulator.md").read_text()
    assert [rule for rule in RULES if f"| `{rule}` |" not in manual] == []


@pytest.mark.parametrize(("rule", "name"), [(r, n) for r in MISTAKES for n in MISTAKES[r]])
def test_rule(rule, name):
    broken = re.sub("«.*?»", "", MISTAKES[rule][name])
    assert refusal(attempt, broken).rule == rule
    for seed in range(4):
        attempt(re.sub("[«»]", "", MISTAKES[rule][name]), seed=seed)
    if RULES[rule] == "true":
        attempt(broken, waived=rule)
    else:
        assert "can be waived" in str(refusal(attempt, broken, waived=rule))


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_shared_race_is_found_in_any_order(seed):
    for name in ("read after write", "write after read", "the last reader writes"):
        broken = re.sub("«.*?»", "", MISTAKES["shared-race"][name])
        assert refusal(attempt, broken, seed=seed).rule == "shared-race"


def test_a_report_says_where():
    body = """setp.eq.u32 %p0, %t, 37; setp.eq.and.u32 %p0, %b, 2, %p0;
.loc 1 12 4
@%p0 st.global.u32   [%own+512],\t%t;"""
    error = refusal(run, body, words(64), before='.file 1 "user.py"', block=64, grid=3)
    line = module(body).splitlines().index(body.splitlines()[-1]) + 1
    report = error.report
    assert error.error == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert (report.ptx_line, report.source_line) == (line, 12)
    assert (list(report.block), list(report.thread)) == ([2, 0, 0], [37, 0, 0])
    assert "offset 660 of the nearest, which has 256 bytes" in str(error)
    assert f"user.py:12\n  at PTX line {line}: @%p0 st.global.u32 [%own+512], %t" in str(error)


def test_what_is_legal_on_global_memory():
    out = words(64)
    run(
        "st.global.u32 [%a0], 7; ld.global.u32 %r0, [%a0]; st.u32 [%a1], %r0;",
        words(),
        out,
        block=64,
    )
    assert out[0] == 7
    run("st.global.u32 [%a0], %t;", out, block=64)
    assert out[0] < 64
    run("ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.u32 [%own], %r0;", out, grid=5)
    assert out[1] == 5


def test_undefined_bits_that_do_not_matter():
    out = words()
    run(
        """and.b32 %r1, %r0, 0; setp.eq.u32 %p0, %t, %t; selp.b32 %r2, 3, %r0, %p0;
        or.pred %p1, %p0, %p2; or.b32 %r3, %r0, 0xff; cvt.u32.u8 %r3, %r3;
        add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3; @%p1 st.u32 [%own], %r1;""",
        out,
    )
    assert (out == 258).all()


def test_a_block_does_not_inherit_shared_memory():
    body = """setp.eq.u32 %p0, %b, 0; @%p0 st.shared.u32 [%own_s], 1;
    ld.shared.u32 %r0, [%own_s]; st.u32 [%own], %r0;"""
    assert refusal(run, body, words(), grid=2).report.block[0] == 1


def test_races_are_still_found_after_very_many_barriers():
    body = f"""{OTHER_WARP} st.shared.u32 [%own_s], %t; mov.u32 %r3, 0;
    LOOP: bar.sync 0; add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 200000; @%p0 bra LOOP;
    ld.shared.u32 %r2, [%r1]; st.u32 [%own], %r2;"""
    out = words(64)
    run(body, out, block=64)
    assert (out == np.arange(64) ^ 32).all()
    assert refusal(run, body + "st.shared.u32 [%own_s], 0;", out, block=64).rule == "shared-race"


def test_lent_memory():
    frozen = words()
    frozen.flags.writeable = False
    assert refusal(run, "st.u32 [%own], 1;", frozen).rule == "read-only"
    assert refusal(run, "st.u32 [%own], 1;", frozen, unknown_pointers=True).rule == "read-only"
    whole = words()
    view = whole[:]
    view.flags.writeable = False
    run("st.u32 [%own], 1;", view, whole)
    assert whole.all()


def test_pointers_of_unknown_bounds(tmp_path):
    hidden = words()
    store = "st.u32 [%own], 1;"
    assert refusal(run, store, ctypes.c_uint64(hidden.ctypes.data)).rule == "out-of-bounds"
    run(store, ctypes.c_uint64(hidden.ctypes.data), unknown_pointers=True)
    assert hidden.all()
    assert refusal(run, store, ctypes.c_uint64(64), unknown_pointers=True).rule == "out-of-bounds"
    (tmp_path / "file").write_bytes(bytes(4096))
    with (tmp_path / "file").open("rb") as file:
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
    address = ctypes.c_uint64(mapped.ctypes.data)
    assert refusal(run, store, address, unknown_pointers=True).rule == "read-only"


GRID_BARRIER = """setp.eq.u32 %p0, %t, 0; @%p0 red.global.add.u32 [%a0], 1; mov.u32 %r1, %nctaid.x;
LOOP: ld.acquire.gpu.u32 %r0, [%a0]; setp.lt.u32 %p1, %r0, %r1; @%p1 bra LOOP;
@%p0 red.global.add.u32 [%a0+4], %r0;"""


@pytest.mark.parametrize("seed", [0, 3])
def test_blocks_that_wait_for_each_other(seed):
    out = words()
    run(GRID_BARRIER, out, grid=64, seed=seed)
    assert list(out[:2]) == [64, 64 * 64]


def test_blocks_that_wait_with_plain_loads():
    out = words()
    body = GRID_BARRIER.replace("ld.acquire.gpu", "bar.sync 0; ld")
    run(body, out, grid=3, patience=10_000_000)
    assert list(out[:2]) == [3, 9]


def test_more_waiting_blocks_than_the_device_holds():
    error = refusal(run, GRID_BARRIER, words(), grid=65, patience=1_000_000)
    assert error.rule == "deadlock"
    assert "64 are running and 1 have not started" in str(error)


def test_a_lock_among_the_lanes_of_a_warp():
    out = words()
    run(
        """LOOP: atom.acquire.gpu.cas.b32 %r0, [%a0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra LOOP;
        ld.volatile.u32 %r1, [%a0+4]; add.u32 %r1, %r1, 1; st.volatile.u32 [%a0+4], %r1;
        atom.release.gpu.exch.b32 %r0, [%a0], 0;""",
        out,
        grid=3,
        block=64,
    )
    assert out[1] == 192


def test_lanes_meet_again_after_a_loop():
    out = words()
    counts = run(
        """mov.u32 %r0, 0; mov.u32 %r1, 0;
        LOOP: add.u32 %r1, %r1, %r0; add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra LOOP;
        shfl.sync.bfly.b32 %r2, %r1, 31, 31, -1; st.u32 [%own], %r2;""",
        out,
    )
    assert list(out) == [n * (n + 1) // 2 for n in reversed(range(32))]
    assert counts["global_requests"] == 1


def test_lanes_apart_keep_their_own_registers():
    out = words()
    run(
        """setp.ne.u32 %p0, %t, 0; @%p0 bra OTHERS;
        add.u32 %r0, %t, 100; bar.warp.sync -1; st.u32 [%own], %r0; exit;
        OTHERS: setp.ne.u32 %p1, %t, 99; setp.ne.u32 %p2, %t, 99; setp.ne.u32 %p3, %t, 99;
        bar.warp.sync -1; and.pred %p1, %p1, %p2; and.pred %p1, %p1, %p3; @%p1 st.u32 [%own], 1;""",
        out,
    )
    assert list(out) == [100] + [1] * 31


def test_barriers_that_lanes_reach_at_different_places():
    out = words(64)
    run(
        f"""{OTHER_WARP} st.shared.u32 [%own_s], %t; setp.lt.u32 %p0, %t, 5; @%p0 bra ELSE;
        barrier.sync 0; bra END; ELSE: barrier.sync 0;
        END: ld.shared.u32 %r2, [%r1]; st.u32 [%own], %r2;""",
        out,
        block=64,
    )
    assert (out == np.arange(64) ^ 32).all()


def test_a_barrier_does_not_wait_for_threads_that_have_ended():
    out = words(96)
    body = """setp.ge.u32 %p0, %t, 40; @%p0 exit; setp.ge.u32 %p1, %t, 10;
    bar.red.popc.u32 %r0, 0, %p1; st.u32 [%own], %r0;"""
    run(body, out, block=96)
    assert list(out) == [30] * 40 + [0] * 56


def test_a_seed_changes_the_order():
    def order(seed):
        out = words(512)
        run(
            """mad.lo.u32 %r1, %b, 64, %t; atom.global.add.u32 %r0, [%a1], 1;
            mad.wide.u32 %d0, %r0, 4, %a0; st.u32 [%d0], %r1;""",
            *(out, words()),
            grid=8,
            block=64,
            seed=seed,
        )
        return list(out)

    assert order(0) == list(range(512)) == sorted(order(7))
    assert order(7) == order(7) != order(0)


@pytest.mark.parametrize(("stride", "sectors"), [(0, 1), (4, 4), (8, 8), (32, 32), (-4, 4)])
def test_sectors(stride, sectors):
    simulator = Simulator()
    start = 124 if stride < 0 else 0
    body = f"""mad.wide.s32 %d0, %t, {stride}, %a0; ld.global.u32 %r0, [%d0+{start}]; bar.sync 0;
    st.global.u32 [%d0+{start}], 0; bar.sync 0; red.global.add.u32 [%d0+{start}], 1;"""
    memory = simulator.create("cuMemAlloc_v2", ctypes.c_size_t(1024))
    counts = simulator.run(simulator.load(module(body), "k"), [memory])
    assert [counts[f"global_{kind}_sectors"] for kind in ("load", "store", "atomic")] == [
        sectors
    ] * 3
    assert (counts["global_requests"], counts["barriers"]) == (3, 2)


@pytest.mark.parametrize(
    ("load", "stride", "passes", "conflicts"),
    [
        ("ld.shared.u32 %r1,", 0, 1, 0),
        ("ld.shared.u32 %r1,", 4, 1, 0),
        ("ld.shared.u8 %r1,", 1, 1, 0),
        ("ld.shared.u32 %r1,", 8, 2, 1),
        ("ld.shared.u32 %r1,", 128, 32, 31),
        ("ld.shared.u32 %r1,", 132, 1, 0),
        ("ld.shared.u64 %d1,", 8, 2, 0),
        ("ld.shared.v2.u64 {%d1, %d2},", 16, 4, 0),
        ("ld.shared.v2.u64 {%d1, %d2},", 32, 8, 4),
        ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2},", 128, 16, 14),
        ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2},", 144, 2, 0),
    ],
)
def test_bank_conflicts(load, stride, passes, conflicts):
    counts = run(f"mad.lo.u32 %r0, %t, {stride}, %s; {load} [%r0];", words(), shared=8192)
    assert (counts["shared_passes"], counts["bank_conflicts"]) == (passes, conflicts)
