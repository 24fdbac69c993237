from kinwatch_training.abnormal.personal import fit_abnormal
from kinwatch_training.datasets.wearables import load_people
from kinwatch_training.fitting.stretches import stretches_of, without_label


def test_falls_that_nobody_labelled_are_pointed_out(data_dir):
    stretches = stretches_of(trial.recording for trial in load_people(data_dir, "sisfall")[2].trials[:60])
    mixed, clean = (
        fit_abnormal(some, position="waist").summary[-1]
        for some in (stretches, list(without_label(stretches, "fall")))
    )
    assert "label them `fall`" in mixed
    assert "`fall`" not in clean
