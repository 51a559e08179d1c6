"""The artifact is for publishing, so nothing in it may name the user's site."""

import shutil
import subprocess
import sys
import tarfile

from tests.planted import partitioned_die
from tests.project import rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=8, slices=4)
SECRET = "gpu07-" + "of-our-lab"  # In two parts, since a real artifact holds this file.


def test_it_measures_nothing_and_holds_nothing_private(project, tmp_path):
    folder = project.folder
    (folder / "docs").mkdir()
    (folder / "docs/manual.md").touch()
    for arguments in (["init"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    for name in ("config/mine.yaml", "docs/notes.md", "workflow/l2atlas/job.log"):
        (folder / name).write_text(SECRET)
    with (folder / "profiles/slurm/config.yaml").open("a") as profile:
        profile.write(f"default-resources: [slurm_account={SECRET}]\n")
    config = folder / "config/config.yaml"
    config.write_text(config.read_text().replace("exclude: []", f"exclude: [{SECRET}.parquet]"))
    copied = folder / "results/raw" / SECRET
    sound = save_map(copied, DIE, 0, lines=64)
    sound.rename(copied / f"from-{SECRET}.parquet")
    save_map(copied, DIE, 1, lines=16).write_text("Damaged.")
    (copied / f"{SECRET}-too.parquet").write_text("Damaged.")

    assert "probe_map" not in rules_run(project.snakemake("artifact", "-F", gpu={}))
    with tarfile.open(folder / "results/l2atlas-artifact.tar.gz") as tar:
        packed = {member.name: tar.extractfile(member).read() for member in tar}
    assert not [name for name, content in packed.items() if SECRET in f"{name}{content}"]
    assert f"l2atlas-artifact/results/raw/{sound.relative_to(copied)}" in packed
    assert b"executor: slurm" in packed["l2atlas-artifact/profiles/slurm/config.yaml"]

    # An unpacked artifact has no git, and still knows its own files.
    shutil.unpack_archive(tar.name, tmp_path)
    unpacked = tmp_path / "l2atlas-artifact"
    (unpacked / "docs/notes.md").write_text(SECRET)
    code = "from l2atlas.report.artifact import project_files; print(*project_files())"
    listed = subprocess.check_output(
        [sys.executable, "-c", code], env={"PYTHONPATH": unpacked / "workflow"}, text=True
    )
    assert [name for name in listed.split() if name.startswith("docs/")] == ["docs/manual.md"]
