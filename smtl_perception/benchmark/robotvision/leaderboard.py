"""Each group's best run in RobotVision@ICPR 2010, as its organisers published them."""

from typing import NamedTuple

TEST_FRAMES = 2551


class LeaderboardEntry(NamedTuple):
    """A group's points in the two sets."""

    group: str
    easy: float
    hard: float

    @property
    def share(self) -> float:
        """The share of the top score, over both sets."""
        return (self.easy + self.hard) / (2 * TEST_FRAMES)


LEADERBOARD = {
    "single": (
        LeaderboardEntry("CVG", 2047.0, 1777.0),
        LeaderboardEntry("TRS2008", 2102.5, 1571.5),
        LeaderboardEntry("SIMD", 2000.0, 1372.5),
        LeaderboardEntry("CAS-IDIAP", 1757.5, 1586.5),
        LeaderboardEntry("PicSOM TKK", 2176.0, 1117.0),
        LeaderboardEntry("Magrit", 2026.0, 1246.0),
        LeaderboardEntry("RIM at GT", 1726.0, 1196.5),
        LeaderboardEntry("UAIC", 1609.0, 674.5),
    ),
    "sequence": (
        LeaderboardEntry("SIMD", 2230.5, 1650.5),
        LeaderboardEntry("TRS2008", 2135.5, 1648.0),
        LeaderboardEntry("CAS-IDIAP", 1768.0, 1685.5),
        LeaderboardEntry("RIM at GT", 1589.5, 1232.5),
    ),
}
