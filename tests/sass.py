"""Compiling kernels with no GPU, and reading their disassembly."""

import re
import subprocess
import tempfile
from functools import cache
from importlib import metadata

from l2atlas.gpu import compiler

ARCHITECTURES = (75, 80, 86, 89, 90, 100, 120)
MEMORY_ACCESS = re.compile(r"(LDG|STG|ATOMG?|REDG?|LDL|STL|LD|ST|TLD|TEX)\b")


@cache
def disassemble(file, architecture, defines=""):
    """Kernel name -> its instructions, without predicates."""
    package = metadata.distribution("nvidia-cuda-nvdisasm")
    nvdisasm = next(path.locate() for path in package.files if path.name == "nvdisasm")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(compiler.compile_source(defines + compiler.source_of(file), architecture))
        cubin.flush()
        text = subprocess.check_output([nvdisasm, "-c", cubin.name], text=True)
    _, *sections = re.split(r"^\.text\.(\w+):$", text, flags=re.MULTILINE)
    return {
        name: re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w+ )?(.*?)\s*;", body)
        for name, body in zip(sections[::2], sections[1::2], strict=True)
    }


def timed_windows(instructions):
    """The instructions between each pair of 32-bit clock reads."""
    reads = [
        i
        for i, instruction in enumerate(instructions)
        if re.match(r"(CS2U?R\.32|S2U?R) .*SR_CLOCKLO", instruction)
    ]
    assert len(reads) % 2 == 0
    return [instructions[a + 1 : b] for a, b in zip(reads[::2], reads[1::2], strict=True)]


def memory_accesses(window):
    return [instruction for instruction in window if MEMORY_ACCESS.match(instruction)]


def registers(access):
    """Of a load or an atomic: the one that gets the result, and the one that holds the address."""
    return re.search(r"(R\d+), (?:desc\[UR\d+\])?\[(R\d+)", access).groups()
