package bind

// The errors of this file quote no address and no cursor, which may hold a token.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
)

// nextPage returns the address of the page after the one just read, or "" if the list ends there.
func (p *pager) nextPage(current page) (string, error) {
	base, err := url.Parse(current.url)
	if err != nil {
		return "", errors.New("its address cannot be read")
	}
	if p.HasMore != nil {
		flag := p.HasMore.In(current.reply)
		if flag.Kind() != value.KindBool {
			return "", fmt.Errorf("`has_more` names `%s`, where it has neither true nor false", p.HasMore.Written)
		}
		if !flag.Bool() { // some services name a next page even so
			return "", nil
		}
	}
	next, err := p.named(current, base)
	if err != nil {
		return "", err
	}
	if next == nil {
		return "", p.checkEnd(current, base)
	}
	return p.admit(next, base)
}

// named returns the next page as the reply names it, or nil.
func (p *pager) named(current page, base *url.URL) (*url.URL, error) {
	switch {
	case p.Next != nil:
		return p.byURL(current, base)
	case p.Cursor != nil:
		return p.byCursor(current, base)
	}
	next, err := nextLink(base, current.links(), p.pages == 1)
	if next != nil || err != nil {
		return next, err
	}
	// GitLab's header gives the number for the parameter `page`. A service that means another repeats itself, which is a fault.
	if number, _ := strconv.Atoi(current.replyHeader.Get("X-Next-Page")); number > 0 {
		return withParameter(base, "page", strconv.Itoa(number)), nil
	}
	return nil, nil
}

// marksEnd reports whether a value is one of those that services put in the place of a URL or a cursor on their last page.
func marksEnd(v value.Value) bool {
	return v.Kind() <= value.KindNull || v.Kind() == value.KindBool && !v.Bool() || v.IsText() && v.Str() == ""
}

func (p *pager) byURL(current page, base *url.URL) (*url.URL, error) {
	address := p.Next.In(current.reply)
	if marksEnd(address) {
		return nil, nil
	}
	next, err := resolveAddress(base, address.Str())
	if !address.IsText() || err != nil {
		return nil, fmt.Errorf("`next` names `%s`, which is no URL; a token or a page's number is a `cursor`", p.Next.Written)
	}
	return next, nil
}

// resolveAddress reads an address that a reply gives, which may be relative.
func resolveAddress(base *url.URL, written string) (*url.URL, error) {
	return base.Parse(escapeStrays(strings.TrimSpace(written)))
}

func (p *pager) byCursor(current page, base *url.URL) (*url.URL, error) {
	cursor := p.Cursor.In(current.reply)
	switch {
	case marksEnd(cursor) && p.cursorIsOfAnItem(current) && len(current.items) > 0:
		return nil, fmt.Errorf("`cursor` names `%s`, which its entries lack", p.Cursor.Written)
	case marksEnd(cursor):
		return nil, nil
	case !cursor.IsText() && cursor.Kind() != value.KindInt:
		return nil, fmt.Errorf("`cursor` names `%s`, which is of kind %s, and no text or whole number", p.Cursor.Written, cursor.Kind())
	}
	return withParameter(base, p.Parameter, cursor.Text()), nil
}

// withParameter leaves the other parameters as they are written.
func withParameter(base *url.URL, key, content string) *url.URL {
	parameters := slices.DeleteFunc(strings.Split(base.RawQuery, "&"), func(parameter string) bool {
		written, _, _ := strings.Cut(parameter, "=")
		name, _ := url.QueryUnescape(written)
		return parameter == "" || name == key
	})
	next := *base
	next.RawQuery = strings.Join(append(parameters, escape(key)+"="+escape(content)), "&")
	return &next
}

// cursorIsOfAnItem reports whether the cursor is taken from an entry of the list, as `data[-1].id` is.
func (p *pager) cursorIsOfAnItem(current page) bool {
	if p.Cursor == nil {
		return false
	}
	return current.reply.Kind() == value.KindList || current.field != "" && p.Cursor.ListIn(current.reply) == current.field
}

// checkEnd looks for any other sign that the list goes on, since a misspelt path leads to nothing just as a last page does.
func (p *pager) checkEnd(current page, base *url.URL) error {
	sign := current.envelope.promiseAfter(p.pages)
	if p.HasMore != nil {
		sign = p.HasMore.Written
	}
	switch {
	case sign != "" && p.Next != nil:
		return fmt.Errorf("its `%s` says that there is more, and `next` finds nothing at `%s`", sign, p.Next.Written)
	case sign != "" && p.Cursor != nil:
		return fmt.Errorf("its `%s` says that there is more, and `cursor` finds nothing at `%s`", sign, p.Cursor.Written)
	case sign != "":
		return fmt.Errorf("its `%s` says that there is more; say with `next` or `cursor` how to ask for it%s",
			sign, notPagingAdvice(current.reply, sign))
	}
	linked, err := linkedPages(base, current.links())
	if err == nil && linked["next"] != nil {
		return errors.New("its Link header names a next page, and `next` or `cursor` finds none; remove that key to follow it")
	}
	if p.Next == nil && p.Cursor == nil && p.pages == 1 && len(linked) == 0 {
		if hint := current.envelope.hintBeyond(len(current.items)); hint != "" {
			return fmt.Errorf("its `%s` suggests that there is more; say with `next` or `cursor` how to ask for it, "+
				"or give `first_page_only = true` if that is all you want%s", hint, notPagingAdvice(current.reply, hint))
		}
	}
	return p.checkPathToNext(current)
}

// admit is the one place where an address from a reply becomes that of a request, which carries the binding's credentials.
func (p *pager) admit(next, base *url.URL) (string, error) {
	if !sandbox.SameOrigin(next, base) {
		return "", errors.New("it names a next page on another host, port or scheme, which must not be sent the binding's headers")
	}
	next.User, next.Host = base.User, base.Host
	p.visited[sha256.Sum256([]byte(base.RequestURI()))] = true
	isVisited := p.visited[sha256.Sum256([]byte(next.RequestURI()))]
	switch {
	case isVisited && p.Cursor != nil:
		return "", fmt.Errorf("its cursor has come before; see that `%s` is the parameter which the service expects", p.Parameter)
	case isVisited:
		return "", errors.New("the pages go round in a circle")
	case p.pages >= p.MaxPages:
		return "", fmt.Errorf("it passes the limit of %s; ask for larger pages, or raise `max_pages`", diag.Plural(p.MaxPages, "page"))
	}
	return next.String(), nil
}
