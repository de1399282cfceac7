import numpy as np

from nsplan.models.embedding import SentenceEmbedder


def test_rows_have_unit_length_and_follow_meaning():
    rows = SentenceEmbedder()(["open the fridge", "open the refrigerator", "stack two blocks"])
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.3


def test_no_texts_give_no_rows():
    assert SentenceEmbedder()([]).shape == (0, 384)
