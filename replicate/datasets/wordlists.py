"""The simulators' vocabulary. Each word is its own lemma, and each list is in descending frequency."""

from typing import NamedTuple


class AspectSpec(NamedTuple):
    """One topic of the JBNMF simulator."""

    effect: float  # its coefficient in the log-odds of the binomial rating
    probability: float  # that a review contains it
    words: str


#: The topics of the LDA-LFM simulator.
TOPIC_WORDS = {
    "music": "guitar string chord amplifier tone pedal melody drum rhythm piano violin tempo bass microphone "
    "song studio concert speaker fret flute trumpet harmony keyboard banjo cello",
    "kitchen": "pan oven recipe knife sauce bread skillet kettle flour soup blender spice butter spoon "
    "dough grill bowl garlic lid pastry stove onion ladle noodle pepper",
    "garden": "soil seed flower hose lawn shovel compost tomato nettle root hedge rake blossom shrub "
    "mulch tulip greenhouse trowel fern orchard petal moss sprinkler vine herb",
    "travel": "suitcase airport passport flight backpack map ticket journey luggage train harbour hostel "
    "visa ferry compass tent railway island souvenir border voyage terminal tourist highway canyon",
    "computing": "laptop screen battery cable software printer router memory mouse monitor charger driver "
    "pixel processor adapter folder modem browser server tablet password network scanner socket cursor",
    "sport": "bicycle helmet racket ball jersey marathon goal trainer glove whistle stadium sprint referee "
    "paddle tennis hockey muscle league medal dumbbell archery kayak skate coach trophy",
    "books": "novel chapter author plot character page poem library paperback story narrator sequel villain "
    "essay memoir fable editor preface verse mystery bookmark prose index legend dialogue",
    "pets": "dog cat leash collar puppy kitten litter aquarium paw kennel hamster parrot fur "
    "rabbit cage biscuit terrier whisker goldfish tail perch harness feather pony tortoise",
}

#: The topics of the JBNMF simulator.
HOTEL_ASPECTS = {
    "service": AspectSpec(
        effect=4.0,
        probability=0.45,
        words="staff helpful friendly welcome concierge smile polite attentive porter greet "
        "courteous manager gracious warmth host",
    ),
    "comfort": AspectSpec(
        effect=2.5,
        probability=0.45,
        words="bed pillow spacious mattress linen cosy duvet soft blanket sofa "
        "armchair plush curtain slipper robe",
    ),
    "noise": AspectSpec(
        effect=-3.0,
        probability=0.3,
        words="noise loud traffic siren earplug awake slam shout racket rattle "
        "nightclub drill echo thud bang",
    ),
    "pests": AspectSpec(
        effect=-9.0,
        probability=0.04,
        words="bedbug bite cockroach itch insect rash infestation flea crawl exterminator "
        "moth swarm sting larva vermin",
    ),
    "breakfast": AspectSpec(
        effect=0.0,
        probability=0.45,
        words="breakfast coffee egg toast buffet juice cereal pastry tea yoghurt "
        "bacon jam croissant fruit pancake",
    ),
    "transport": AspectSpec(
        effect=0.0,
        probability=0.45,
        words="station taxi bus airport metro shuttle tram ticket platform route "
        "ferry timetable fare bridge avenue",
    ),
}

POSITIVE_WORDS = "excellent wonderful superb perfect reliable sturdy delightful brilliant"
NEGATIVE_WORDS = "awful terrible useless flimsy faulty dreadful refund poor"
BACKGROUND_WORDS = (
    "thing time day week year people place way family friend today weekend morning evening reason"
)
STOP_WORDS = "the and with for this my a of"
