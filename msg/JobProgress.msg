# How far a training or benchmark job is. The last message has the outcome.

uint8 RUNNING=0
uint8 SUCCEEDED=1
uint8 FAILED=2

uint8 state
string text   # What is being done or, when FAILED, why.
uint32 done   # The steps of it that are done,
uint32 total  # out of these.
