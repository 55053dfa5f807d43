# English. text/language.py explains the keys.
name: en
voice: en-us
abbreviations: [mr, mrs, ms, dr, st, prof, etc, "no"]
capitals: [I, God]
slurs: ['nigg.*', 'negr(o|oes|ess)', 'dark(y|ies)', 'coons?', 'coolies?', 'chink(s|y)', 'chinam[ae]n', 'redskins?', 'injuns?',
  'squaws?', 'kikes?', 'gyps(y|ies)', 'gips(y|ies)', 'half-breeds?', 'mulatto.*', 'fag(got)?s?', 'whores?', 'sluts?', 'retards?']
unwritten: [said, asked, replied, mr, mrs, dr, sir, '[^aoI]']
openers: [and, or, but, as, that, which, when, while, where, in, "on", at, with, of, for, by, to, from, into, through, like]
dangling: [the, a, an, my, your, his, its, our, their, this, these, those, every, if, than, nor, upon, very]
plain: [I, you, he, she, it, we, they, me, him, her, us, them, am, is, are, was, were, be, been, have, has, had, do, does, did, will,
  would, shall, should, can, could, may, might, must, not, "no", so, there, then, all]
persons: [[I, me, my], [he, him, his], [she, her], [we, us, our]]
stem_rules: [['(?<=...)(ing|e[ds]?|s)$', '']]
prefixes: [a, be, de, dis, en, for, in, mis, re, un]
diphthongs: [aɪ, aʊ, eɪ, oʊ, ɔɪ, əʊ, ɪə, eə, ʊə]
sounds: [[ː, '']]
