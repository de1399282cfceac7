import numpy as np

from nsplan.zero_shot.vectors import embed_list

TEXTS = [f"press {number}" for number in range(70)]


def marking(special):
    return lambda texts: [[1, text == special] for text in texts]


def test_embedders_of_one_name_that_agree_on_most_texts_keep_their_own_rows(tmp_path):
    for index in (5, 6, 5):
        rows = embed_list(marking(TEXTS[index]), TEXTS, tmp_path)
        assert np.flatnonzero(rows[:, 1]).tolist() == [index]
    assert len(list(tmp_path.iterdir())) == 2
