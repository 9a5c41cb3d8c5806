"""A stored net means something only with the features that it was trained on."""

import zlib

import pytest
from support.roles import some_states

from chancezero.games import engine_game


@pytest.mark.parametrize(
    ("name", "encoding", "moves", "signature"),
    [
        ("2048", "encode_moves", 200, 0x6CBD9D92),
        ("2048-3x3", "encode_moves", 30, 0x3A039877),
        ("2048-2x2", "encode_moves", 5, 0x9C14E501),
        ("2048", "encode_relations", 200, 0x955BA8A2),
        ("2048-3x3", "encode_relations", 30, 0x50A402E5),
        ("2048-2x2", "encode_relations", 5, 0x4919CF74),
        ("take-it-easy", "encode_moves", 9, 0x384D122C),
        ("take-it-easy", "encode_tokens", 6, 0x8EC877AC),
        ("dice", "encode_moves", 1, 0x7945CEA8),
    ],
)
def test_the_features_have_not_changed(name, encoding, moves, signature):
    features, _, _ = getattr(engine_game(name), encoding)(some_states(name, 200, moves=moves))
    assert zlib.crc32(features.tobytes()) == signature
