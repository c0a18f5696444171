"""The state that all tabs share: the edits so far, and the place among them that undo and redo move."""

import threading
from collections.abc import Callable
from pathlib import Path

from riskrules.config import Config
from riskrules.core.errors import InputError, SettingError
from riskrules.core.text import T, Words, sentences
from riskrules.studio import card_edits, strategy_edits, tree_edits
from riskrules.studio.config_file import ConfigFile
from riskrules.studio.draft import Draft
from riskrules.studio.forms import Edit, Form
from riskrules.studio.runs import BackgroundRun
from riskrules.studio.workbench import Workbench

# By a form's action: the view whose model it edits, and the edit.
_EDITS: dict[str, tuple[str, Callable[[Draft, Form], Edit]]] = {
    "take_split": ("tree", tree_edits.take_split),
    "set_split": ("tree", tree_edits.set_split),
    "prune": ("tree", tree_edits.prune),
    "grow": ("tree", tree_edits.grow),
    "decide": ("tree", tree_edits.decide),
    "node_reason": ("tree", tree_edits.give_reason),
    "set_bins": ("scorecard", card_edits.set_bins),
    "free_bins": ("scorecard", card_edits.free_bins),
    "keep_or_drop": ("scorecard", card_edits.keep_or_drop),
    "column_reason": ("scorecard", card_edits.give_reason),
    "set_steps": ("strategy", strategy_edits.set_steps),
    "seek_knockouts": ("strategy", strategy_edits.seek_knockouts),
    "add_rule": ("strategy", strategy_edits.add_rule),
    "change_rule": ("strategy", strategy_edits.change_rule),
    "change_knockout": ("strategy", strategy_edits.change_knockout),
    "set_cutoff": ("strategy", strategy_edits.set_cutoff),
    "strategy_reason": ("strategy", strategy_edits.give_reason),
}


class StalePage(Exception):
    """A form from a page that does not show the latest state."""


class Session:
    """Whoever reads or changes it holds its `lock`."""

    def __init__(self, bench: Workbench, file: ConfigFile) -> None:
        self.bench = bench
        self.file = file
        self.lock = threading.Lock()
        self.start = Draft(bench, bench.config)
        self.start.check("tree")
        self.draft = self.start
        self.done: list[Edit] = []
        self.undone: list[Edit] = []  # the next to redo comes last
        self.revision = 0  # rises with every change of the draft
        self.status: Words | None = None  # what happened last
        self.run: BackgroundRun | None = None
        self.offers_copy = False  # once a save has been refused
        self._copied: Config | None = None

    @property
    def is_saved(self) -> bool:
        return self.draft.config.model_dump() == self.file.saved.model_dump()

    def act(self, form: Form) -> None:
        """Either all of the action is done, or it raises and nothing has changed."""
        if form.revision != self.revision:
            raise StalePage
        commands = {"undo": self._undo, "redo": self._redo, "save": self._save, "copy": self._copy, "run": self._run}
        if form.action in commands:
            commands[form.action]()
        elif form.action in _EDITS:
            self._edit(form)
        else:
            raise SettingError("action", T("the page is out of date. Reload it."))

    def close(self) -> Path | None:
        """Returns the copy of the config that holds any unsaved edits."""
        with self.lock:
            if self.run:
                self.run.stop()
            is_kept = self.is_saved or self.draft.config is self._copied
            return None if is_kept else self.file.save_copy(self.draft.config)

    def _edit(self, form: Form) -> None:
        view, edit_of = _EDITS[form.action]
        edit = edit_of(self.draft, form)
        if edit.config.model_dump() == self.draft.config.model_dump():
            self.status = T("That changes nothing.")
            return
        draft = Draft(self.bench, edit.config)
        draft.check(view)
        self.done.append(edit)
        self.undone.clear()
        self._show(draft, sentences(edit.words, edit.remark))

    def _undo(self) -> None:
        if self.done:
            draft = Draft(self.bench, self.done[-2].config) if len(self.done) > 1 else self.start
            self.undone.append(self.done.pop())
            self._show(draft, T("Undone: {edit}", edit=self.undone[-1].words))

    def _redo(self) -> None:
        if self.undone:
            self.done.append(self.undone.pop())
            self._show(Draft(self.bench, self.done[-1].config), self.done[-1].words)

    def _show(self, draft: Draft, status: Words) -> None:
        self.draft = draft
        self.status = status
        self.revision += 1

    def _save(self) -> None:
        # The run records the file as it finds it at its end.
        if self.run and self.run.is_running:
            raise SettingError("", T("a run is reading the config. Wait until it has ended."))
        try:
            self.file.save(self.draft.config)
        except InputError:
            self.offers_copy = True
            raise
        self.status = T("Saved {file}.", file=self.file.path.name)

    def _copy(self) -> None:
        self.status = T("Saved {file}.", file=self.file.save_copy(self.draft.config).name)
        self._copied = self.draft.config

    def _run(self) -> None:
        self._save()
        self.run = BackgroundRun(self.file.path, self.draft.config.name)
        self.status = sentences(self.status, T("The last run is {folder}.", folder=self.run.folder.name))
