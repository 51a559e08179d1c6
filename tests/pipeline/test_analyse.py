from l2atlas.experiments.findings import Result
from l2atlas.experiments.map.spec import Analysis
from l2atlas.pipeline.jobs.analyse import analyse_die
from tests.planted import partitioned_die
from tests.stored_maps import save_map


def test_a_repeat_with_other_settings_is_neither_used_nor_named(tmp_path):
    raw = [
        save_map(tmp_path, partitioned_die(), 1, repeat=repeat, settings={"lines": lines})
        for repeat, lines in enumerate((192, 192, 96))
    ]
    result = analyse_die("map", Analysis(rank_terms=1), 0, raw)
    assert result.observations == [path.name for path in raw[:2]]
    assert [row["repeat"] for row in result.findings.tables["repeats"]] == [1]


def test_a_saved_model_records_the_settings_that_made_it(tmp_path):
    raw = save_map(tmp_path, partitioned_die(sms=8, slices=4), 1, lines=64)
    analyse_die("map", Analysis(rank_terms=2), 7, [raw]).save(tmp_path / "model.json")
    assert Result.load(tmp_path / "model.json").analysis_settings == {"rank_terms": 2, "seed": 7}


def test_a_model_names_an_observation_by_its_metadata(tmp_path):
    raw = save_map(tmp_path, partitioned_die(sms=8, slices=4), 1, lines=64)
    renamed = raw.rename(tmp_path / "gpu07.parquet")
    assert analyse_die("map", Analysis(rank_terms=1), 0, [renamed]).observations == [raw.name]
