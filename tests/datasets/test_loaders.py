import pytest

from trustmo import InputError, datasets


@pytest.mark.parametrize(
    ("name", "shape", "class_counts"),
    [
        ("adult", (48_842, 14), [37_155, 11_687]),
        ("german", (1_000, 21), [700, 300]),
        ("iris", (150, 4), [50, 50, 50]),
        ("wine", (178, 13), [71, 59, 48]),
        ("glass", (214, 9), [76, 70, 29, 17, 13, 9]),
        ("yeast", (1_484, 8), [463, 429, 244, 163, 51, 44, 35, 30, 20, 5]),
        ("ecoli", (336, 7), [143, 77, 52, 35, 20, 5, 2, 2]),
    ],
)
def test_published_shapes_and_class_counts(name, shape, class_counts):
    dataset = getattr(datasets, f"load_{name}")()
    assert dataset.data.shape == shape
    assert dataset.target.value_counts().tolist() == class_counts
    assert dataset.data.index.equals(dataset.target.index)
    assert set(dataset.sensitive_features) <= set(dataset.data.columns)
    assert dataset.favorable_label in {None, *dataset.target}
    assert "CC BY 4.0" in dataset.credit


@pytest.mark.parametrize(
    ("split", "rows", "complete"), [("train", 32_561, 30_162), ("test", 16_281, 15_060)]
)
def test_adult_splits_keep_their_gaps(split, rows, complete):
    X, y = datasets.load_adult(return_X_y=True, split=split)
    assert (len(X), len(y), len(X.dropna())) == (rows, rows, complete)


def test_unknown_split():
    with pytest.raises(InputError, match="Did you mean 'train'"):
        datasets.load_adult(split="training")


def test_german_has_no_category_read_as_missing():
    X, _ = datasets.load_german(return_X_y=True)
    assert not X.isna().any(axis=None)
    assert X["sex"].value_counts().to_dict() == {"male": 690, "female": 310}
