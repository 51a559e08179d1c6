import pytest

from l2atlas import paths
from l2atlas.errors import GpuError
from l2atlas.gpu import compiler
from tests import sass

FILES = sorted(path.name for path in paths.KERNELS.glob("*.cu"))


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
@pytest.mark.parametrize("file", FILES)
def test_every_kernel_compiles_without_spilling(file, architecture):
    kernels = sass.disassemble(file, architecture)
    assert kernels
    for name, instructions in kernels.items():
        assert not [i for i in instructions if i.startswith(("LDL", "STL"))], name


def test_a_compile_error_is_reported_with_its_cause():
    with pytest.raises(GpuError, match="undeclared_name"):
        compiler.compile_source("__global__ void k() { undeclared_name(); }", 90)


def test_the_kernel_hash_covers_included_headers():
    source = compiler.source_of("map.cu")
    assert '#include "' not in source
    assert source.count("struct TurnRecord") == 1
    assert "ld.global.cg" in source
