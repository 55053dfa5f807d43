# Dutch. text/language.py explains the keys.
name: nl
voice: nl
abbreviations: [mr, dr, st, prof, mevr, mej, ds, jhr, enz, bl, blz, fig, "no", nr, mrs, mme, mlle]
capitals: [God, Gods]
digraphs: [ij]

# From the spelling of before 1947, and its case endings.
dated: [zoo, zooals, tusschen, oogen, mensch, menschen, groote, eene]
respellings: {
  "'t": het, "'et": het, "'n": een, "'en": een, "'k": ik, "'m": hem, "'em": hem, "'r": er, "z'n": zijn, "m'n": mijn,
  "zoo'n": "zo'n", zóó: zo, zóo: zo, wèl: wel, eén: één, éen: één, ééne: één, vóór: voor, weder: weer, neder: neer, mede: mee,
  visch: vis, visschen: vissen, visscher: visser, visschers: vissers, frisch: fris, frissche: frisse, disch: dis,
  zeide: zei, zoude: zou, moogt: moogt, den: de, dien: die, dezen: deze, onzen: onze, elken: elke, eenen: een,
  zijnen: zijn, mijnen: mijnen, hunnen: hun, uwen: uw, geenen: geen, denzelfden: dezelfde, tusschen: tussen,
  weekend: weekend, keeper: keeper, meeting: meeting, shampoo: shampoo, meezingen: meezingen, meedingen: meedingen}
possessives: {eene: een, geene: geen, zijne: zijn, hare: haar, mijne: mijn, hunne: hun, uwe: uw}
articles: [de, het, den]
spelling_rules:
  - ['^zoo(?=als|veel|ver|dra|dat|lang|zeer|wel|even|juist|doende|danig|genaamd|iets|wat|maar|min|goed)', zo]
  - ['(?:(?<=\w[^\Wi])|(?<=[eu]i))sch(?=(e|en|er|ers|t|te|ten|end|ende|elijke?|heid)?$)', s]
  - ['^(mens|vlees|wens)ch', '\1']
  - ['(?<![aeiou])(?<!tw)(?<!sc)([eo])\1(?=[bdfgklmnprstvz](e|en|er|ere|eren|ers|end|ende|ing|ingen|ig|igen?|elijke?)$)', '\1']
  - ['eê', ee]
  - ['(?<=\w)à|à(?=\w)', a]
  - ['ó', o]
  - ['(?<=[^aeiou]o)o$', '']
case_ending:
  ending: n
  witness: den
  after: [den, een, eenen, dien, dezen, zijn, zijnen, haar, haren, mijn, mijnen, hun, hunnen, uw, uwen, onzen, geen,
          geenen, elken, "zoo'n", denzelfden, "'n"]

slurs: ['.*neger(?!en|end|ende|ing).*', 'nikker.*', 'nigger.*', 'kaffers?', 'hottentot.*', 'roodhuid.*', 'bleekgezicht.*',
  'zigeuner.*', 'smous.*', 'smouzen', 'moffen', 'koelies?', 'inland(er|ers)', 'inboorling.*', 'mulat.*', 'moriaan.*',
  'morianen', 'zwartjes?', 'kleurling.*', 'bosjesman.*', 'eskimo.*', 'quadrone.*', 'kwarteron.*', 'squaws?', 'joden.+',
  'halfbloed.*', 'spleetoog', 'spleetogen', 'kroeskop.*', 'wolkop.*', 'hoer(en|tje)?', 'slet(ten)?', 'flikkers', 'mongo(ol|len)']

# Peoples and creeds, which a poet that does not know what it says should leave alone; words that only report speech;
# titles; and forms that are dead or dialect.
unwritten: ['jood.*', 'jod(en|in)', 'indiaan.*', 'indianen', 'javaan.*', 'javanen', 'inlands.*', 'ras(sen)?', 'mensenras.*',
  'blanken?', 'zwarten', 'wilden', 'heiden(en|se?)?', 'ongelovigen?', 'barba(ar|ren).*', 'mo(or|ren|f)', 'sla(af|ven|vin).*',
  'idio(ot|te).*', 'wijf', 'wijven', 'teef', 'kreng', 'seksue.*', 'teeltkeus', 'arabier.*', 'turk.*', 'chine(es|z).*',
  zei, zeiden, zegt, zeide, vroeg, '(antwoord|herhaal|vervolg|mompel|fluister|stamel|verzeker|verklaar|meen)de', riep, hernam,
  'mijnheer', meneer, mevrouw, '(me)?juffrouw', '(ma)?dame', miss, sir, lord, lady, milady, mylord, monsieur, monseigneur, sire,
  mr, dr, mrs, enz, bl, blz, fig, st, old, va, don, donna, tante, oom, dokter, kapitein, professor, ja, neen, nee, hè, he, hé,
  '[^uo]', zijner, mijner, harer, hunner, uwer, onzer, ener, dezer, ene, enen, enigen, mijnen, welken, wien, wier, ten, ter,
  '(grot|lang|voll|goed|oud|klein|hog|diep|bred|zwar|rod|witt|blauw|groen|nieuw|fraai|gans|gehel|hel|eerst|laatst|tweed|derd)en',
  luider, ganser, asch, acht, gade, ware, loktoon, lokstem, ongeveer, omstreeks,
  hetgeen, hetwelk, dewelke, ge, '.*[àèêâû].*', "'[^s].*", "d'.*", le, la, les, et, est, il, que, qui, un, une, se, ne, par, pour, plus, comme, du, au,
  the, and, to, you, it, ie, es, as, oe, um, mot, 'zoo-.*']
openers: [en, of, maar, want, als, dat, die, toen, terwijl, zoals, waar, wanneer, omdat, totdat, zodat, alsof, in, op, aan, met,
  van, voor, door, naar, over, onder, uit, tot, bij, om, langs, tussen, tegen, zonder, achter, boven]
dangling: [de, het, een, den, der, des, "'s", te, "zo'n", deze, dit, mijn, uw, onze, hun, elke, elk, iedere, ieder, geen, welke,
  welk, wiens, zulk, zulke, enige, alle, sedert, sinds, volgens, jegens, gedurende, naast, binnen, buiten, per, na, dan, doch,
  noch, dus, indien, hoewel, ofschoon, nadat, voordat, opdat, zodra, hoe, wie, wat, zeer, waarin, waarop, waarvan, af, toe, rond]
plain: [ik, je, jij, jou, jouw, u, gij, hij, zij, ze, wij, we, me, mij, hem, haar, ons, hen, zich, men, er, daar, hier, zelf, elkaar,
  elkander, ben, bent, zijt, is, zijn, was, waart, waren, geweest, wezen, heb, hebt, heeft, hebben, had, hadt, hadden, gehad, word,
  wordt, worden, werd, werden, geworden, zal, zult, zullen, zou, zoudt, zouden, kan, kunt, kunnen, kon, konden, moet, moeten, moest,
  moesten, mag, mogen, mocht, wil, wilt, willen, wilde, doe, doet, doen, deed, gedaan, laat, laten, liet, niet, niets, iets, ook, nog,
  al, nu, zo, wel, toch, weer, meer, eens, even, reeds, slechts, echter, zelfs, geheel, heel, veel, alles, allen, ander, andere,
  anderen, anders, één, twee, drie, o, ach, och, thans, juist, misschien, daarom, daarop, daarvan, daarna, waarom, zoveel, zeggen,
  gezegd, iemand, niemand, immers, eigenlijk, natuurlijk, bijna, vooral, dezelfde, hetzelfde]
persons: [[ik, mij, me, mijn], [ik, mij, me, mijn, gij, u, uw], [hij, hem], [zij, haar], [wij, we, ons, onze]]
stem_rules: [['^ge(?=.{4})', ''], ['(?<=...)(ende?|[dt]?en?|[dts]|t?jes?)$', ''], ['ij|[aeiouyëïé]', ''], [v, f], [z, s], ['(.)\1', '\1']]
prefixes: [be, ge, ver, ont, her, er, "on", mis, weer, te]

rhyme_from: full vowel
diphthongs: [ɛi, œy, ɑu]
sounds: [['ɪː|ɪ(?=rt$)', e], ['ɔː', o], ['ː|ʲ', ''], [ɛɪ, ɛi], [ʌʊ, ɑu], [eʊ, eʋ], [w, ʋ], ['[ʉɵ]', ʏ], [ɾ, r], [ɲ, nj],
  ['(?<=ɑu)ʋ|(?<=œy|ɛi)j|(?<=i)j(?=ə)', ''], ['ən$', ə], ['([^aeiouyɑɛɪɔʏøœə])\1', '\1']]
