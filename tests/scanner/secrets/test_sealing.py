from scanner.secrets.sealing import seal, slot, unseal


def test_an_entry_opens_only_whole_and_with_its_own_key():
    sealed = seal("one", b"password = hunter2")
    assert b"hunter2" not in sealed
    assert unseal("one", sealed) == b"password = hunter2"
    assert unseal("two", sealed) is None
    assert unseal(slot("one").hex(), sealed) is None
    assert {unseal("one", sealed[:length]) for length in range(len(sealed))} == {None}
