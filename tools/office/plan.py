"""The floor plan: a corridor along x, with six rooms on each side."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tools.flat.shapes import Array

CORRIDOR = "Corridor"
HALF_CORRIDOR_M, DEPTH_M = 1.15, 5.0
# Furniture reaches this far from its wall, so doors and routes keep out of that strip.
FURNISHED_M = 1.45

# Each room's kind, width in metres and label in COLD's style.
_TAUGHT = {
    "Elevator": ("elevator", 3.6, "EV-A"),
    "Kitchen": ("kitchen", 5.0, "KT-A"),
    "LargeOffice1": ("office", 5.6, "LO1-A"),
    "LargeOffice2": ("office", 5.6, "LO2-A"),
    "SmallOffice2": ("office", 3.6, "1PO2-A"),
    "StudentOffice": ("office", 5.0, "2PO-A"),
    "Lab": ("lab", 6.0, "LAB-A"),
    "PrinterArea": ("printers", 3.6, "PA-A"),
}
_UNTAUGHT = {
    "SmallOffice1": ("office", 3.6, "1PO1-A"),
    "LargeOffice3": ("office", 5.6, "LO3-A"),
    "MeetingRoom": ("meeting", 5.0, "CNR-A"),
    "StoreRoom": ("store", 3.6, "SR-A"),
}
COLD_LABELS = {CORRIDOR: "CR-A"} | {name: label for name, (_, _, label) in (_TAUGHT | _UNTAUGHT).items()}


@dataclass(frozen=True)
class Room:
    """A room. In its own coordinates x runs along the corridor from its middle, and y away from the door."""

    name: str
    kind: str
    side: int
    middle_x_m: float
    width_m: float
    door_x_m: float

    @property
    def taught(self) -> bool:
        """Return whether the training drives enter the room."""
        return self.name in _TAUGHT

    @property
    def open_plan(self) -> bool:
        """Return whether the room is a bay of the corridor, with a wide opening and no door."""
        return self.kind in ("elevator", "printers")

    @property
    def jambs_x_m(self) -> tuple[float, float]:
        """Return where the doorway starts and ends."""
        half_m = 1.0 if self.open_plan else 0.5
        return self.door_x_m - half_m, self.door_x_m + half_m

    @property
    def yaw_deg(self) -> float:
        """Return the turn from the room's axes to the world's."""
        return 0.0 if self.side > 0 else 180.0

    def point_m(self, x_m: float, y_m: float, z_m: float = 0.0) -> Array:
        """Convert the room's coordinates to the world's."""
        return np.array([self.middle_x_m + self.side * x_m, self.side * (HALF_CORRIDOR_M + y_m), z_m])


@dataclass(frozen=True)
class Floor:
    """The rooms, in the order of a drive out along one side of the corridor and back along the other."""

    rooms: tuple[Room, ...]
    length_m: float

    def area_at(self, x_m: float, y_m: float) -> str:
        """Return the name of the area that holds a point."""
        if abs(y_m) <= HALF_CORRIDOR_M:
            return CORRIDOR
        beside = (room for room in self.rooms if room.side * y_m > 0)
        return min(beside, key=lambda room: abs(x_m - room.middle_x_m) - room.width_m / 2).name

    def walls_m(self) -> Array:
        """Return the inner walls from above, with every doorway open, as (wall, end, xy)."""
        walls = []
        for room in self.rooms:
            half_m, (start_m, end_m) = room.width_m / 2, room.jambs_x_m
            for x0, x1, y1 in ((-half_m, start_m, 0), (half_m, end_m, 0), (half_m, half_m, DEPTH_M)):
                walls.append([room.point_m(x0, 0)[:2], room.point_m(x1, y1)[:2]])
        return np.array(walls)


def draw_floor(rng: Generator) -> Floor:
    """Deal the rooms to the two sides, four taught and two untaught to each."""
    taught, untaught = rng.permutation(list(_TAUGHT)), rng.permutation(list(_UNTAUGHT))
    sides = [rng.permutation([*taught[half::2], *untaught[half::2]]) for half in (0, 1)]
    known = _TAUGHT | _UNTAUGHT
    widths_m = [np.array([known[name][1] for name in names]) * rng.uniform(1, 1.1, 6) for names in sides]
    length_m = float(max(map(sum, widths_m)))
    rooms = []
    for side, names, wanted_m in zip((-1, 1), sides, widths_m, strict=True):
        fitted_m = wanted_m * length_m / wanted_m.sum()
        row = []
        for name, width_m, end_m in zip(names, fitted_m, np.cumsum(fitted_m), strict=True):
            door_x_m = rng.uniform(-1, 1) * (width_m / 2 - FURNISHED_M)
            row.append(Room(str(name), known[name][0], side, end_m - width_m / 2, width_m, door_x_m))
        rooms += row[::-side]
    return Floor(tuple(rooms), length_m)
