"""What a killed `reindex` leaves."""

from datetime import timedelta

from lorebank_core.backends import old_indexes, providers
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from lorebank_core.store.meta import SPEC_BEING_BUILT, SPEC_RETIRED
from tests.support import write


def left_behind(store, key, generation):
    spec = IndexSpec(generation=generation)
    providers.save_spec(store, spec, key)
    return write(store.folder / "index" / spec.index_name(store.meta.store_id()), {"shard/data": ""})


def test_a_replaced_index_is_removed_at_once_and_an_unfinished_one_after_a_day(store, data_dir, monkeypatch):
    settings = Settings(data_dir=data_dir)
    replaced, unfinished = left_behind(store, SPEC_RETIRED, 0), left_behind(store, SPEC_BEING_BUILT, 2)
    store.meta.note_build_begun()
    old_indexes.clear_old_indexes(settings, store)
    assert (replaced.exists(), unfinished.exists()) == (False, True)
    monkeypatch.setattr(old_indexes, "_UNFINISHED_KEPT", timedelta(0))
    with old_indexes.reindex_lock(store):
        old_indexes.clear_old_indexes(settings, store)
        assert unfinished.exists()
    old_indexes.clear_old_indexes(settings, store)
    assert not unfinished.exists()


def test_the_index_in_use_is_never_removed(store, data_dir):
    begun = left_behind(store, SPEC_BEING_BUILT, 0)
    providers.save_spec(store, IndexSpec())
    old_indexes.clear_old_indexes(Settings(data_dir=data_dir), store)
    assert begun.exists()
