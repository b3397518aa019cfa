import numpy as np
import pytest

from svm_api import codec
from svm_api import svm_pb2 as pb


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({}, {}),
        ({"C": np.inf, "kernel": "poly"}, {"c": np.inf, "kernel": "poly"}),
        ({"coef0": 0, "seed": 0}, {"coef0": 0, "seed": 0}),
        ({"gamma": np.float32(0.5), "degree": np.int8(2)}, {"gamma": 0.5, "degree": 2}),
        ({"gamma": "auto"}, {"gamma_rule": "auto"}),
        ({"class_weight": "balanced"}, {"balance_classes": True}),
        ({"class_weight": {"spam": 2}}, {"class_weight": {"spam": 2}}),
        ({"tune": True, "cv": 3}, {"tune": True, "cv": 3}),
        ({"tune": {"C": [1, 10]}}, {"grid": {"C": pb.Row(values=[1, 10])}}),
        ({"ignore": ["id"], "categorical": ["a", "b"]}, {"ignore": ["id"], "categorical": ["a", "b"]}),
    ],
)
def test_options_go_to_their_fields_and_back(options, fields):
    assert codec.encode_options(options) == pb.TrainOptions(**fields)
    assert codec.decode_options(pb.TrainOptions(**fields)) == options


def test_none_and_a_false_switch_mean_the_default():
    assert codec.encode_options({"C": None, "class_weight": None}) == pb.TrainOptions()
    assert codec.decode_options(pb.TrainOptions(balance_classes=False)) == {}


def test_labels_are_written_as_text():
    message = codec.encode_options({"class_weight": {np.int64(-1): np.float32(2), True: 3}})
    assert dict(message.class_weight) == {"-1": 2, "True": 3}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"c": 1}, "did you mean C"),
        ({"kernal": None}, "did you mean kernel"),
        ({"gamma_rule": "auto"}, "not an option"),
        ({"verbose": 1}, "the options are task, solver"),
        ({"C": "10"}, "C must be a number, not '10'"),
        ({"C": True}, "C must be a number"),
        ({"C": 10**400}, "C is out of range"),
        ({"gamma": [1]}, "gamma must be a number"),
        ({"degree": 2.5}, "degree must be a whole number"),
        ({"seed": 2**40}, "seed is out of range"),
        ({"tune": {}}, "empty grid"),
        ({"tune": [1, 10]}, "tune must be True or a grid"),
        ({"tune": {"gamma": ["scale"]}}, r"tune\['gamma'\] must be a number"),
        ({"kernel": 1}, "kernel must be text"),
        ({"class_weight": "even"}, 'class_weight must be "balanced"'),
        ({"class_weight": {"a": "2"}}, r"class_weight\['a'\] must be a number"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(codec.MalformedError, match=cause):
        codec.encode_options(options)


def test_two_kinds_of_class_weight_are_refused():
    with pytest.raises(codec.MalformedError, match="both class_weight and balance_classes"):
        codec.decode_options(pb.TrainOptions(class_weight={"a": 1}, balance_classes=True))
