from tests.experiment_runs import analysed, stored


def test_the_cache_model_predicts_the_gpu(probe_job, tmp_path):
    paths = [stored(probe_job(name), tmp_path)[-1] for name in ("sets", "capacity")]
    findings = analysed("sets", *paths).findings
    assert findings.value("set_hash_accuracy") > 0.999
    for row in findings.tables["traces"]:
        # Strided traces lose copies in a way that the model lacks; see docs/experiments/sets.md.
        assert row["model"] > (row["shuffled_sets"] if row["trace"] == "strided" else 0.995), row


def test_a_tlb_level_is_found(probe_job, tmp_path):
    findings = analysed("tlb", stored(probe_job("tlb"), tmp_path)[-1]).findings
    assert findings.value("tlb_entries") > 1
