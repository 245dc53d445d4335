"""Model-written documents on three senses of "jaguar", ten each. Every one has the word."""
# ruff: noqa: E501

_TEXTS = {
    "cars": [
        ("A sports car with a supercharged engine", "The Jaguar coupe is a sports car with a supercharged engine and a quick gearbox. On the test track its brakes and steering impressed every driver."),
        ("Road test of the new saloon", "We drove the Jaguar saloon for a week. The petrol engine is smooth, the automatic gearbox shifts early, and the steering feels like that of a sports car."),
        ("Buying a used coupe", "A used Jaguar sports car costs little to buy and much to run. Ask the dealer for the service history, and check the engine, the gearbox and the brakes."),
        ("Restoring a classic roadster", "The garage rebuilt the engine of a 1963 Jaguar roadster. With new brakes and wire wheels, the classic sports car reached its old top speed."),
        ("An electric motor replaces the engine", "Jaguar will build an electric sports car at its factory. The battery gives the driver more torque than any petrol engine, and the car needs no gearbox."),
        ("Winning at Le Mans", "Disc brakes won the race for Jaguar. Each driver could brake later, which spared the engine and the gearbox of the sports car through the night."),
        ("Dealers recall a convertible", "Jaguar dealers will replace a fuel pump that can stall the engine. Drivers of the sports car should have the brakes and the steering checked at the same garage."),
        ("Tuning the suspension", "Stiffer suspension and wider tyres sharpen the steering of this Jaguar. The engine is unchanged, yet the sports car laps the test track two seconds faster."),
        ("Inside the factory", "Robots weld the aluminium chassis at the Jaguar factory. Workers then fit the engine, the gearbox and the wheels, and a test driver checks each sports car."),
        ("Fuel economy of a grand tourer", "The Jaguar has a large petrol engine, so fuel economy is poor. A tall top gear in the gearbox helps, but no driver buys a sports car to save fuel."),
    ],
    "cats": [
        ("The big cat of the rainforest", "The jaguar is a big cat of the Amazon rainforest. This predator hunts its prey at night, and its spotted fur hides it in the forest habitat."),
        ("Hunting along the river", "A jaguar swims after prey such as caimans and capybaras. No other big cat in the rainforest is so strong a predator in the water."),
        ("Cubs stay with their mother", "Jaguar cubs are born blind in a den in the rainforest. For two years the young big cats learn from their mother how a predator stalks prey."),
        ("Habitat loss threatens a species", "Ranches are eating into the rainforest habitat of the jaguar. With less wild prey, the big cat takes cattle, and conservation groups fear for the species."),
        ("Counting animals with camera traps", "Biologists tell one jaguar from another by its spotted fur. Camera traps in the rainforest show how many big cats the habitat and its prey can support."),
        ("A wildlife corridor", "A wildlife corridor would join patches of rainforest habitat. Conservation groups say that the jaguar, like any big cat, must roam to find prey and mates."),
        ("The strongest bite", "The jaguar kills its prey with a bite through the skull. Biologists rank this rainforest predator first among big cats for the force of its jaws."),
        ("Black fur in the jungle", "Some jaguars have black fur. Biologists think that the dark coat helps the big cat to ambush prey in dense rainforest habitat."),
        ("Marking a territory", "A male jaguar marks a wide territory in the rainforest. The solitary big cat drives other predators away from its prey and meets females only to mate."),
        ("Return to the wetlands", "A conservation project released a jaguar and her cubs in a wildlife reserve. The big cat is again the top predator of a habitat that is rich in prey."),
    ],
    "football": [
        ("A late touchdown wins the game", "The Jaguar quarterback threw a touchdown pass in the fourth quarter. The football team won the game, and the coach praised his defense."),
        ("A new head coach", "The football team hired a head coach after a losing season. Jaguar fans hope that he can teach the young quarterback to score touchdowns and win games."),
        ("First pick in the draft", "The newest Jaguar is a quarterback, taken first in the league draft. The coach expects him to lead the football team from the first game of the season."),
        ("Into the playoffs", "A field goal sent the football team into the playoffs. Jaguar fans filled the stadium for the last game of the season and cheered the quarterback and the coach."),
        ("Injury ends a season", "A knee injury ended the season of the Jaguar quarterback. The coach said that the football team will start a rookie in the next league game."),
        ("The defense holds", "The Jaguar defense sacked the rival quarterback five times and allowed no touchdown. The coach called it the football team's best game of the season."),
        ("Training camp opens", "Players reported to the Jaguar training camp on Monday. The coach watched each quarterback throw, a month before the football team's first game of the season."),
        ("A record for the receiver", "No Jaguar receiver has caught more touchdown passes in a season. After the game he thanked his quarterback, his coach and the whole football team."),
        ("Plans for the stadium", "The football team will play its home games in a rebuilt stadium next season. The coach and the quarterback showed the plans to Jaguar fans."),
        ("Beaten in overtime", "The Jaguar quarterback fumbled in overtime, and a rival player ran for a touchdown. The coach said that the football team can still reach the playoffs this season."),
    ],
}  # fmt: skip

TOPICS = tuple(_TEXTS)


def documents():
    """New dicts with `_id` (as in "cars-3"), `title`, `text` and `topic`."""
    return [
        {"_id": f"{topic}-{number}", "title": title, "text": text, "topic": topic}
        for topic, texts in _TEXTS.items()
        for number, (title, text) in enumerate(texts)
    ]
