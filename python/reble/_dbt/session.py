"""Starts dbt-core on a project, so that it needs no profile and writes only to our own folder."""

from __future__ import annotations

import os
import threading
from argparse import Namespace
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from dbt import tracking
from dbt.config import Profile, RuntimeConfig
from dbt.config.runtime import load_project
from dbt.context.providers import generate_runtime_macro_context
from dbt.flags import get_flags, set_from_args
from dbt.parser.manifest import ManifestLoader
from dbt_common.clients.system import get_env
from dbt_common.context import get_invocation_context, set_invocation_context
from dbt_common.events.event_manager_client import cleanup_event_logger

from reble._bridge import Message
from reble._dbt import adapter, limits, target, trace
from reble._dbt.names import Names

_PATH_KINDS = ("model", "macro", "seed", "test", "snapshot", "analysis", "docs", "function")
PROJECT_FILES = ("dbt_project.yml", "vars.yml")
PACKAGE_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml")


class Session:
    def __init__(self, settings: Message) -> None:
        self.settings = settings
        self.root = Path(settings["root"])
        self.folder = Path(settings["folder"])
        self.cache = Path(settings["cache"])
        self.dialect: str = settings["dialect"]
        self.names = Names(self.dialect)
        os.chdir(self.folder)
        trace.watch_dbt()
        limits.guard_reading(self.root)
        set_invocation_context({})
        get_invocation_context()._env = trace.WatchedEnvironment(get_env())
        trace.current().environment |= {"DBT_PROFILES_DIR", "DBT_TARGET"}
        cli_vars = target.typed_vars(settings["vars"])
        self._set_flags(cli_vars)
        self.target = target.read_target(settings, cli_vars)
        credentials = adapter.register(self.dialect, self.names, self.target)
        profile = Profile(self.target["profile_name"], self.target["name"], 1, credentials)
        project = load_project(str(self.folder), True, profile, cli_vars)
        self.config = RuntimeConfig.from_parts(project, profile, get_flags())
        self.adapter = adapter.connect(self.config, threading)
        self.adapter.set_macro_context_generator(generate_runtime_macro_context)
        self.projects: dict[str, Any] = dict(self.config.load_dependencies())

    def _set_flags(self, cli_vars: Message) -> None:
        off = ["send_anonymous_usage_stats", "write_json", "warn_error", "print", "use_colors"]
        off += ["full_refresh", "empty", "defer", "store_failures"]
        set_from_args(
            Namespace(
                project_dir=str(self.folder),
                profiles_dir=str(self.cache),
                target_path=str(self.cache),
                log_path=str(self.cache),
                vars=cli_vars,
                which="build",
                profile=None,
                # dbt parses again when this changes, and knows nothing else of our settings.
                target=repr([self.settings[key] for key in ("dialect", "target", "version")]),
                threads=1,
                sample=None,
                partial_parse=True,
                **dict.fromkeys(off, False),
            ),
            None,
        )
        tracking.do_not_track()
        cleanup_event_logger()

    @cached_property
    def manifest(self) -> Any:
        manifest = ManifestLoader.get_full_manifest(self.config)
        trace.current().environment |= set(manifest.env_vars)
        for node in (*manifest.nodes.values(), *manifest.sources.values()):
            self.names.note(node.database, node.schema)
            self.names.note(self.target["database"], node.schema)
        return manifest

    def is_builtin(self, package: str) -> bool:
        return package in ("dbt", adapter.OWN_PACKAGE)

    def file_of(self, package: str, path: str) -> str:
        """From the folder of reble.yml, as messages name it."""
        return os.path.relpath(Path(self.projects[package].project_root, path), self.root)

    def watched(self) -> Message:
        """All that dbt reads, by which the core tells that it need not start us."""
        packages = Path(self.folder, self.config.packages_install_path)
        # An upgrade removes this file.
        installed = next(f for f in distribution("dbt-core").files or () if f.name == "METADATA")
        files = [target.profile_file(self.settings), Path(str(installed.locate()))]
        folders = []
        for name, project in self.projects.items():
            if self.is_builtin(name):
                continue
            top = Path(project.project_root)
            files += [top / file for file in (*PROJECT_FILES, *PACKAGE_FILES, ".dbtignore")]
            paths = [getattr(project, f"{kind}_paths", []) for kind in _PATH_KINDS]
            folders += sorted({os.path.normpath(top / path) for listed in paths for path in listed})
        return {"files": files, "folders": folders, "packages": packages}
