import pandas as pd
import pytest

from spanfuse import InputError


@pytest.fixture(scope="module")
def served(study):
    from mlflow import pyfunc

    [output] = study.parent.outputs.model_outputs
    return pyfunc.load_model(study.client.get_logged_model(output.model_id).artifact_location)


def test_the_logged_model_answers_as_the_one_in_memory(study, served):
    dataset = study.comparison.dataset
    table = pd.DataFrame({name: [list(x) for x in source.readings] for name, source in dataset.sources.items()})
    expected = study.comparison.model.predict(dataset).filter(regex="^p_")
    pd.testing.assert_frame_equal(served.predict(table).filter(regex="^p_").astype(float), expected, check_dtype=False)


def test_a_record_with_no_source_gets_no_prediction(study, served):
    signal = list(study.comparison.dataset.sources["A"].readings[0])
    answers = served.predict(pd.DataFrame({"A": [signal, None]}))["prediction"]
    assert [answer is None for answer in answers] == [False, True]


@pytest.mark.parametrize(("table", "cause"), [({"Z": [[1.0]]}, "sources A, B"), ({"A": [1.0]}, "list of samples")])
def test_bad_input_is_explained(served, table, cause):
    with pytest.raises(InputError, match=cause):
        served.predict(pd.DataFrame(table))
