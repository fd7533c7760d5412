"""A migration and its model edits, promoted and reverted together on each kind of catalog."""

import pytest
from journeys import rename_a_source_column_and_revert
from remote import SLOW_REST


@pytest.mark.parametrize("backend", ["rest", "postgres", "glue", *SLOW_REST])
def test_a_source_column_is_renamed_reviewed_promoted_and_reverted(shop):
    rename_a_source_column_and_revert(shop)
