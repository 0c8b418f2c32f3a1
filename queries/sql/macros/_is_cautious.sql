-- Whether a driving action, in English words, is cautious: braking, slowing, stopping, yielding, waiting, swerving or
-- taking care. False where it carries on or only denies those, as in "no need to brake". NULL where it says neither.
CREATE MACRO _is_cautious(action) AS list_transform(
    [
        regexp_replace(
            -- As words, also from slow_down and decreaseSpeed.
            regexp_replace(lower(regexp_replace(action, '([a-z])([A-Z])', '\1 \2', 'g')), '[-_\s]+', ' ', 'g'),
            -- Things, and reasons, that only sound like actions.
            '\b(stop (sign|line|light)|bus stop|brake light|yield sign|(slow|slower|stopped)( moving)? '
            || '(car|vehicle|truck|traffic|lane))s?\b',
            'thing', 'g'
        )
    ],
    lambda _words: CASE
        WHEN regexp_matches(
            regexp_replace(
                _words,
                -- What is denied, before or after the verb.
                '(\b(no|not|never|without|cannot|avoid|instead of|rather than)|n[''’]t) '
                || '((need|needs|reason|necessary|required|have|to|for|of|any|a|be|hard|sudden|further|emergency) )*'
                || '(brak|slow|stop|decel|yield|wait|swerv|eva[ds]|reduc|caut)\w*( down| speed)?'
                || '(,? n?or (to )?\w+( down)?|, \w+ or \w+)*'
                || '|\b\w+( down)? (is |are )?(not (needed|necessary|required)|unnecessary)'
                || '|\bnothing to \w+',
                ' ', 'g'
            ),
            '\b(brak(e|es|ed|ing)|slow(s|ed|ing|ly|er|down)?|stop(s|ped|ping)?|halt\w*|decel\w*|yield\w*|wait(s|ing)?'
            || '|swerv\w*|eva[ds]\w*|avoid\w*|cautio\w*|careful\w*|with care|give way|pull over|creep\w*|ease off'
            || '|(steer|go|move|drive|nudge)\w* (\w+ )?(around|away)|(reduc|decreas|lower)\w* (\w+ )?speed)\b'
        ) THEN true
        WHEN regexp_matches(
            _words,
            '\b(continu\w*|proceed\w*|maintain\w*|keep\w*|carry on|cruis\w*|accelerat\w*|speed up|increas\w* speed|go'
            || '|drive|driving|follow\w*|straight|turn\w*|stay\w*|hold|none|nothing|no|not|never|unnecessary)\b|n[''’]t\b'
        ) THEN false
    END
)[1];
