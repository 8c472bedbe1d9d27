"""What the simulator's houses hold, and so all that a policy trained in them can be asked for.

Each table maps the words of training to other ways to say the same. They are model-labelled.
"""

ROOMS = {
    "bathroom": "bath room, restroom, rest room, washroom",
    "bedroom": "bed room, sleeping room",
    "dining room": "diningroom, dining area",
    "kitchen": "",
    "living room": "livingroom, lounge, sitting room",
    "office": "study, home office",
}
# Looser than `goals.SYNONYMS`, which a policy of categories alone is held to.
THINGS = {
    "alarm clock": "clock, bedside clock",
    "basketball": "ball",
    "bowl": "dish",
    "garbage can": "trash, waste basket",
    "houseplant": "indoor plant",
    "laptop": "computer, notebook computer",
    "mug": "tea cup",
    "sofa": "loveseat",
    "spray bottle": "sprayer",
    "television": "tv screen",
    "toilet": "toilet seat",
}
CHAIRS = {
    "armchair": "arm chair, lounge chair",
    "dining chair": "dinner chair",
    "office chair": "desk chair, swivel chair",
}
LANDMARKS = {
    "bathtub": "bath, bath tub, tub",
    "bookcase": "bookshelf",
    "coffee table": "",
    "counter": "countertop, kitchen counter",
    "desk": "",
    "dining table": "dinner table",
    "dresser": "",
    "fridge": "refrigerator",
    "lamp": "",
    "side table": "end table",
    "sink": "basin",
    "stove": "oven, cooker",
    "table": "",
    "tv stand": "",
    "wardrobe": "closet",
    "washing machine": "washer",
}
COLOURS = dict.fromkeys(("orange", "brown", "yellow", "green", "blue", "pink", "white", "black"), "") | {
    "red": "crimson",
    "purple": "violet",
    "grey": "gray",
}
EXTREMES = {"highest": "uppermost", "lowest": "lowermost", "largest": "biggest", "smallest": "tiniest"}
DISTANCES = {"nearest": "closest", "furthest": "farthest, furthest away, farthest away"}
ON = {"on": "on top of, atop"}
NEAR = {"near": "next to, close to, beside, by"}
COUNTS = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8"}

GROUPS = {
    "container": "vessel",
    "piece of furniture": "furniture, place, somewhere, anywhere",
    "device": "machine, gadget",
    "fruit": "",
    "decoration": "",
    "toy": "",
    "fixture": "",
}
# Whole phrases, since one word changes a use: something to eat is an apple, and something to eat with is not.
USES = {
    "container": {
        "that can hold flowers": "to hold flowers, for flowers, for the flowers, for holding flowers,"
        " to put flowers in, to keep roses in",
        "to drink coffee from": "to drink from, to drink tea from, to sip tea from, for drinking coffee,"
        " that can hold a hot drink",
        "to eat soup from": "that can hold soup, for soup, for serving food, to have cereal in",
        "to throw rubbish in": "to throw trash in, to toss litter in, for rubbish, for trash,"
        " for throwing away trash, that can hold waste",
        "that can spray water": "to spray with, for spraying cleaner, that can squirt mist",
    },
    "piece of furniture": {
        "to sit on": "to sit, to sit down, to sit down on, to sit down in, for sitting, for sitting on,"
        " i can sit on, that i can sit on",
        "to lie down on": "to lie down, to lie on, to sleep, to sleep on, to sleep in, for sleeping on,"
        " to take a nap on",
    },
    "device": {
        "to watch a film on": "to watch a movie on, to watch tv on, to see a movie on, for watching videos,"
        " that can show a film",
        "to write an email on": "for typing, to browse the web on, to edit documents on",
        "that can wake me up": "to wake me up, to get me up on time, for waking up,"
        " that rings in the morning",
    },
    "fruit": {"to eat as a snack": "to eat, to snack on, to bite into, for snacking, that i can eat"},
    "decoration": {"that needs watering": "to water, that grows leaves, that is leafy and alive"},
    "toy": {"that can bounce": "to bounce, to dribble, to throw at a hoop, for playing sports"},
    "fixture": {"that can flush": "to flush, for flushing, to pee in"},
}
