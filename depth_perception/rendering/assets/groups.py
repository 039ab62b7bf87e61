"""Sorts models into the groups that scenes ask for, and gives each its label."""

import re
from collections.abc import Sequence

from depth_perception.rendering.assets.labels import Label

UNUSED = "unused"

# The first pattern found in "category/name" decides.
_RULES = (
    (
        UNUSED,
        Label.PROP,
        r"Hood|hood|pper .*cabinet|corner cabinet|Glass door cab|Shower door|Basin|Sink$"
        r"|Cooktop|Induction|Stove|Curtain|blind|Horse|Screen door|Garage|Elevator|Smoke"
        r"|Chandelier|Tatami|Basketball net|Football goal|Chicken|Swimming|/TV( 16:9)?$"
        r"|Fluorescent|Garden faucet|Letters|External unit",
    ),
    ("household", Label.PROP, r"YCB/"),
    ("person", Label.PERSON, r"/(Boy|Girl|Female|Male|Holding|Mannequin)"),
    ("sitter", Label.PERSON, r"/Sitting"),
    ("pet", Label.PROP, r"Characters/"),
    ("door", Label.DOOR, r"Doors and windows/"),
    (
        "car",
        Label.PROP,
        r"Chevrolet|Sedan|Ford|Peugeot|Renault|SUV|Seat Leon|Smart car|beetle|/Van$",
    ),
    ("lorry", Label.PROP, r"Bus$|City bus|Truck|Shipping"),
    (
        "industrial",
        Label.FURNITURE,
        r"Fork lift|PalletJack|Cluttering|Barrel|Workbench|Furnace|[Ss]tep ladder|TrashCanC"
        r"|DeskC|AWS/Bucket|/Crate|/Cone",
    ),
    ("cycle", Label.PROP, r"Vehicles/|Wheelchair|Mower|Wheelbarrow"),
    (
        "tree",
        Label.PROP,
        r"Acacia|Exterior/(Bamboo|Ficus|.* tree)|beech|Cypress|maple|blossom|Pine|Poplar",
    ),
    ("bush", Label.PROP, r"Bush|[Hh]edge|/Rock$"),
    ("lamppost", Label.LAMP, r"lamppost|Park light|Street l"),
    ("garden", Label.FURNITURE, r"Exterior/(?!Spray)|/Fence"),
    ("bed", Label.BED, r"Bedroom/(?!Baby).*([Bb]ed|Crib|Futon)$"),
    ("night_stand", Label.NIGHT_STAND, r"Bedside|NightStand"),
    ("wardrobe", Label.CABINET, r"Wardrobe|Cupboard|Television cabinet|Contemporary"),
    ("dresser", Label.DRESSER, r"Chest$|Dresser|Dressing|Changing|Trunck"),
    ("tv_stand", Label.CABINET, r"TV stand"),
    ("bookcase", Label.BOOKSHELF, r"[Bb]ookcase|Bookshelf|(Living room|Office)/Box|[Ss]helves$"),
    ("sofa", Label.SOFA, r"[Ss]ofa|[Cc]ouch"),
    ("office_chair", Label.CHAIR, r"Office/(Chair|Armchair|Class seat)"),
    ("armchair", Label.CHAIR, r"[Aa]rmchair|Puff"),
    (
        "stool",
        Label.CHAIR,
        r"[Ss]tool|Bar chair|high chair|Child(ren)? chair|[/ ][Bb]ench$|AWS/Chair|Ryokan",
    ),
    ("chair", Label.CHAIR, r"[Cc]hair"),
    (
        "bulky",
        Label.FURNITURE,
        r"piano|Fireplace|Pool table|Football table|Table tennis$|Treadmill|Indoor bike"
        r"|Fitness|Flipper|Clothes (horse|rack)|Rocking|Doll house|guitar|Punching|Christmas"
        r"|Baby bed|/Screen$|Technical|Spiral",
    ),
    ("low_table", Label.TABLE, r"Coffee ?[Tt]able|Children table"),
    ("desk", Label.DESK, r"Office/.*([Dd]esk|table)"),
    ("table", Label.TABLE, r"[/ ][Tt]able( on.*| with.*)?$"),
    ("fridge", Label.FRIDGE, r"[Ff]ridge|Refrigerator"),
    ("appliance", Label.FURNITURE, r"ashing machine|Dryer|Large stove|freezer"),
    ("sink_unit", Label.CABINET, r"Sink cabinet"),
    ("cabinet", Label.CABINET, r"[Cc]abinet$|Kitchen/Island|/Safe"),
    ("toilet", Label.TOILET, r"Toilets|Bidet"),
    ("basin", Label.SINK, r"Washbasin|[Vv]anity|lavatory"),
    ("bath", Label.BATHTUB, r"/Bath$|bathtub|Island bath|Shower stall"),
    ("shower_curtain", Label.SHOWER_CURTAIN, r"Shower curtain"),
    ("radiator", Label.STRUCTURE, r"Miscellaneous/Radiator"),
    ("switch", Label.PROP, r"switch|Wall.*socket"),
    ("rug", Label.MAT, r"rug$|[Cc]arpet|Bathmat|Doormat"),
    (
        "plant",
        Label.PROP,
        r"[Pp]lant$|Ficus|Yucca|Spathi|Bonsai|Orchids|Tulips|lily|Flowers|Cactus|Bamboo|/Vase",
    ),
    ("pendant", Label.LAMP, r"Ceiling (lamp|fan)|Hanging light|Pendant|Track lights"),
    ("computer", Label.PROP, r"iBook|iMac|Laptop|AWS/Computer|printer"),
    ("office_floor", Label.FURNITURE, r"Water cooler|White board"),
    (
        "bin",
        Label.PROP,
        r"Dustbin|[Tt]rash|Recycling|Clothes basket|Shopping basket|Broom|Extinguisher"
        r"|Miscellaneous/Umbrella",
    ),
    ("bag", Label.BAG, r"Backpack|Briefcase|Handbag|Suitcase"),
    ("carton", Label.BOX, r"ardboard box|Miscellaneous/Box|Gift"),
    (
        "clothes",
        Label.CLOTHES,
        r"Dress$|Folded|Jacket|Short|Skirt|Socket|Trousers|Bootie|Mocassin|Slippers|Sneakers"
        r"|shoes|/Cap$|/Hat$|Glove",
    ),
    ("thing", Label.BOOKS, r"/Book.?$|Newspaper"),
)
_GROUP_OF_CATEGORY = {
    "Kitchen": "kitchen",
    "Bathroom": "bathroom",
    "Office": "office",
    "Bedroom": "toy",
    "Lights": "lamp",
}
_LOW_TABLE_M, _LOWEST_SITTER_M, _SMALL_THING_M = 0.66, 1.0, 0.75


def classify(
    category: str, name: str, size: Sequence[float], elevation: float
) -> tuple[str, Label]:
    """`size` is width, depth and height, and `elevation` the height it hangs at, in metres."""
    for group, label, pattern in _RULES:
        if re.search(pattern, f"{category}/{name}"):
            if group == "table" and size[2] < _LOW_TABLE_M:
                return "low_table", label
            return "person" if group == "sitter" and size[2] < _LOWEST_SITTER_M else group, label
    group, label = _GROUP_OF_CATEGORY.get(category, "thing"), Label.PROP
    if group == "lamp":
        label = Label.LAMP
    elif "Towel" in name:
        label = Label.TOWEL
    elif "flat TV" in name:
        label = Label.TELEVISION
    if elevation > 0:
        return "mounted_bathroom" if group == "bathroom" else "mounted", label
    if max(size) < _SMALL_THING_M:
        return group, label
    return "floor_lamp" if group == "lamp" else "odd", label
