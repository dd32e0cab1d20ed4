"""The views in which a place is learned."""

from smtl_perception.tasks.augmentation import Augmentation
from smtl_perception.tasks.place.night import Night

# After a frame's own view come two in other light, cell for cell, and one from another standpoint.
OWN, GREY_NIGHT, COLOUR_NIGHT, MOVED = range(4)
LIGHTS = (OWN, GREY_NIGHT, COLOUR_NIGHT)
CHANGES = (
    Night(grey=1.0, rough=False),
    Night(grey=0.0, rough=True),
    Night(grey=0.5, rough=True, share=0.5, first=Augmentation(zoom=(0.65, 0.95), roll_deg=4, light=0.3)),
)
