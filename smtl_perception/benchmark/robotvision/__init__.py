"""The RobotVision contest: learns rooms from one drive, and names them on another.

`plan` finds the drives, and `runner` answers with our pack and with the `baseline`. `summary` scores the
answers, and `report` writes them with `figures` and the contest's `leaderboard`.
"""
