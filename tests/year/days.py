"""What happens on each day."""

from dataclasses import replace

from year import Fault
from year.caches import cache_sizes
from year.checkout import Checkout
from year.commands import Commands
from year.files import model_file, project_files
from year.judge import Judge
from year.lake import Lake
from year.models import Model
from year.sizes import files_of_tables, warehouse_sizes
from year.sources import MERGE_ON_READ, Source
from year.world import Branch, Regret, World

PEOPLE = {"first": 9, "second": 11, "third": 13}  # With the hour at which each works.
REFRESH = ("run", "--refresh", "--change-set", "local")
# The chance on one day.
FIRST_GROUP_DELIVERY = 0.4
OTHER_DELIVERY = 0.3
SPARK_DELIVERY = 0.25
NEW_BRANCH = 0.05
REVERTED_NIGHT = 0.02
REGIONS_EVERY_DAYS = 61
REVISION_EVERY_DAYS = 23


class Days:
    def __init__(self, world: World, lake: Lake):
        self.world, self.lake, self.dice = world, lake, world.dice
        self.judge = Judge(world, lake)
        self.commands = Commands(world, self.judge)
        self.checkouts = {u: Checkout(lake, u, world.is_dbt) for u in ("nightly", *PEOPLE)}
        self.job = self.checkouts["nightly"]

    def found(self) -> None:
        """Day 0: the inputs, the repository and the first build."""
        world = self.world
        self.lake.catalog.create_namespace("raw")
        for number, source in enumerate(world.sources):
            source.create(self.lake, self.dice, MERGE_ON_READ if number % 2 else {})
            self.judge.take_in(source)
        origin = str(self.lake.folder / "origin.git")
        self.job.git("init", "--bare", "--initial-branch=main", origin)
        for checkout in self.checkouts.values():
            checkout.git("init", "--initial-branch=main")
            checkout.git("remote", "add", "origin", origin)
        names = [source.name for source in world.sources]
        self.job.commit(project_files(world.models.values(), names, world.is_dbt))
        self.job.push()
        self.commands.publish(self.job, "first build", "run")

    def live_next(self) -> None:
        world = self.world
        world.day += 1
        self._at(1)
        has_news = self._deliveries()
        self._at(2)
        night = self._refresh("refresh" if has_news else "refresh for the date alone")
        if world.day % 7 == 0:
            self._at(4)
            self._upkeep()
        self._at(7)
        self._reverts(night)
        for person, hour in PEOPLE.items():
            self._at(hour)
            self._work(person)
        if world.day % REVISION_EVERY_DAYS == 0:
            self._at(15)
            self._revision()

    def _at(self, hour: int) -> None:
        self.lake.clock.jump(self.world.day, hour)

    def _file(self, model: Model) -> dict[str, str]:
        return dict([model_file(model, self.world.is_dbt)])

    def _deliveries(self) -> bool:
        """Returns whether there were any. The first group gets enough to fill its histories."""
        world = self.world
        due: list[Source] = []
        if self.dice.random() < FIRST_GROUP_DELIVERY:
            due.append(world.orders[0])
        elif self.dice.random() < OTHER_DELIVERY and world.orders[1:]:
            due.append(self.dice.choice(world.orders[1:]))
        if world.day % REGIONS_EVERY_DAYS == 0:
            due.append(world.regions)
        for source in due:
            by_spark = self.dice.random() < SPARK_DELIVERY
            source.deliver(self.lake, self.dice, by_spark)
            world.counts[f"deliveries by {'Spark' if by_spark else 'PyIceberg'}"] += 1
            self.judge.take_in(source)
        return bool(due)

    def _refresh(self, label: str) -> str:
        self.job.pull()
        return self.commands.publish(self.job, label, *REFRESH)

    def _upkeep(self) -> None:
        world = self.world
        tables = [*(source.name for source in world.sources), *world.models]
        # The other models are left to gc, which must be enough.
        expiring = [name for name in tables if name.startswith(("raw.", "marts."))]
        self.commands.run(self.job, "gc", "gc")
        self.commands.run(self.job, "maintain compact", "maintain", "compact", *tables)
        self.commands.run(self.job, "maintain expire", "maintain", "expire", *expiring)
        files = files_of_tables(self.lake)
        # MinIO keeps the real time, by which no file is more than hours old.
        sweep = ["maintain", "orphans", "--older-than", "0s", "--delete", *tables]
        # It must read every manifest, and tables that seldom change fill their histories all year.
        self.commands.run(self.job, "maintain orphans", *sweep, for_files=sum(files))
        health = self.commands.run(self.job, "status", "status").data["health"]
        if health["behind"] or health["failed_refresh"]:
            raise Fault(f"after a refresh and upkeep, status says {health}")
        self.commands.log(self.job)
        for subject, sizes in warehouse_sizes(self.lake, world.revisions).items():
            world.figures.add(world.day, subject, sizes)
        roots = [checkout.root for checkout in self.checkouts.values()]
        world.figures.add(world.day, ".reble/", cache_sizes(roots, tables=len(files)))

    def _reverts(self, night: str) -> None:
        world = self.world
        if world.regret and world.regret.day == world.day:
            regret, world.regret = world.regret, None
            self.commands.revert(self.job, regret.promote)
            world.models[regret.model.name] = regret.model
            self.job.commit(self._file(regret.model))
            self.job.push()
        elif self.dice.random() < REVERTED_NIGHT:
            self.commands.revert(self.job, night)
        else:
            return
        self._at(8)
        self._refresh("refresh after a revert")

    def _work(self, person: str) -> None:
        branch = self.world.branches.get(person)
        if branch is None and self.dice.random() < NEW_BRANCH:
            self._open_branch(person)
        elif branch and branch.last_day == self.world.day:
            del self.world.branches[person]
            self._end_branch(self.checkouts[person], branch)

    def _free_models(self) -> list[Model]:
        """Those whose files can be edited without a conflict in git."""
        world = self.world
        taken = [work.model.name for work in world.branches.values()]
        taken += [world.regret.model.name] if world.regret else []
        return [m for m in world.models.values() if m.is_editable and m.name not in taken]

    def _open_branch(self, person: str) -> None:
        world, checkout = self.world, self.checkouts[person]
        free = self._free_models()
        if not free:
            return
        # Half of the work is on the first group, where it most often meets new data and other work.
        model = self.dice.choice(free[: self.dice.choice([3, len(free)])]).edited()
        name, last_day = f"{person}-{world.day}", world.day + self.dice.randint(1, 9)
        checkout.start_branch(name)
        checkout.commit(self._file(model))
        warnings = self.commands.run(checkout, "run on a branch", "run").warnings
        # An edit may be one that was reverted, which is published again only on purpose.
        if any("published and then reverted" in warning for warning in warnings):
            self.commands.run(checkout, "run of a named model", "run", "--models", model.name)
        self.commands.run(checkout, "diff", "diff")
        self.judge.check([model.name])
        world.branches[person] = Branch(name, model, self.lake.clock.hour, last_day)

    def _end_branch(self, checkout: Checkout, branch: Branch) -> None:
        world = self.world
        fate = self.dice.choices(["promote", "regret", "discard", "forget"], [5, 3, 1, 1])[0]
        if fate == "forget":
            world.counts["branches left to gc"] += 1
        elif fate == "discard":
            name = branch.name.replace("-", "_")
            self.commands.run(checkout, "branch discard", "branch", "discard", name, "--yes")
        else:
            checkout.pull()
            self.commands.run(checkout, "run after a pull", "run")
            old = world.models[branch.model.name]
            world.models[old.name] = branch.model
            promote = self.commands.publish(checkout, "promote", "promote", since=branch.opened)
            checkout.push()
            # A later edit may rest on an earlier one, whose revert is then rightly refused.
            day = world.day + self.dice.randint(1, 6)
            world.regret = Regret(promote, old, day) if fate == "regret" else None

    def _revision(self) -> None:
        """In turn: a column comes or goes, a rename is rehearsed on a branch, and rows change."""
        world, checkout = self.world, self.job
        number = self.dice.choice([0, self.dice.randrange(len(world.orders))])
        source, reader = world.orders[number], world.models[f"stg.clean_{number}"]
        world.regret = None
        world.revisions += 1
        path = f"migrations/{world.revisions:04}_day_{world.day}.sql"
        checkout.start_branch(f"revision-{world.revisions}")
        if world.revisions % 3 == 2 and reader in self._free_models():
            upgrade = source.rename_status(f"status_{world.revisions}")
            world.models[reader.name] = reader = replace(reader, status_column=source.status_column)
            checkout.commit({path: f"-- upgrade\n{upgrade}\n"} | self._file(reader))
            self.commands.run(checkout, "run with a revision", "run")
            held = world.tables[source.name]
            renamed = held.arrow().rename_columns(list(source.columns))
            world.tables[source.name] = replace(held, schema=renamed.schema)
            self.commands.publish(checkout, "promote with a revision", "promote")
        else:
            upgrade = source.add_or_drop_note() if world.revisions % 3 else source.raise_amounts()
            checkout.commit({path: f"-- upgrade\n{upgrade}\n"})
            self.commands.run(checkout, "schema migrate", "schema", "migrate")
        checkout.push()
        checkout.git("checkout", "main")
        self.judge.take_in(source)
        self._at(16)
        self._refresh("refresh after a revision")
