from tests.experiment_runs import analysed, stored


def test_the_cache_model_predicts_the_gpu(probe_job, tmp_path):
    findings = analysed("sets", stored(probe_job("sets"), tmp_path)[-1]).findings
    assert findings.value("set_hash_accuracy") > 0.999
    for row in findings.tables["traces"]:
        assert row["model"] > 0.995, row
    assert findings.value("cache_model_capacity_error") < 0.03


def test_a_tlb_level_is_found(probe_job, tmp_path):
    findings = analysed("tlb", stored(probe_job("tlb"), tmp_path)[-1]).findings
    assert findings.value("tlb_entries") > 1
