package ast

// A Statement is one of *CreateSource, *CreateSink, *CreateView,
// *CreatePipeline, *Job, *Explain, *Describe, *Import, *Show, *Drop and *Broken.
type Statement interface {
	Node
	statement()
}

// Kind is a kind of thing that a script can declare, spelled as its keyword.
type Kind string

// The kinds of declaration.
const (
	KindStream   Kind = "STREAM"
	KindTable    Kind = "TABLE"
	KindLookup   Kind = "LOOKUP"
	KindSink     Kind = "SINK"
	KindView     Kind = "VIEW"
	KindPipeline Kind = "PIPELINE"
)

// CreateSource is CREATE STREAM, CREATE TABLE or CREATE LOOKUP. Its origin is
// either Options, or From and Matching.
type CreateSource struct {
	Loc
	OrReplace bool
	Kind      Kind
	Name      Ident
	Schema    *Schema // nil without a column list, whatever the kind
	Options   []Option
	From      *Ident
	Matching  *String
}

// CreateSink is CREATE SINK.
type CreateSink struct {
	Loc
	OrReplace  bool
	Name       Ident
	Schema     *Schema
	Options    []Option
	Transforms []Transform // in the order written
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Loc
	OrReplace bool
	Name      Ident
	Query     *Query
}

// CreatePipeline is CREATE PIPELINE.
type CreatePipeline struct {
	Loc
	OrReplace bool
	Name      Ident
	Job       *Job
}

// A Schema is the column list of a declaration. The parser lets through at most
// one PRIMARY KEY and one WATERMARK.
type Schema struct {
	Loc
	Columns    []Column
	PrimaryKey []Ident // whether written after a column or by itself
	Watermark  *Watermark
	Open       bool // the list ends in "..."
}

// A Column declares one column.
type Column struct {
	Loc
	Name    Ident
	Type    *Type
	NotNull bool
}

// Watermark is WATERMARK FOR Column AS Expr. The planner checks that Expr is
// the column, less an optional interval.
type Watermark struct {
	Loc
	Column Ident
	Expr   Expr
}

// A Transform is one entry of a sink's TRANSFORM list.
type Transform struct {
	Loc
	Name Ident
	Args []TransformArg
	When Expr
}

// A TransformArg is a subject and an optional AS part. Exactly one of Star,
// Path and String is set, and at most one of As and AsType: AsType in
// CastFields, and elsewhere only for what cannot be read as a path.
type TransformArg struct {
	Loc
	Star   bool
	Path   *Path
	String *String
	As     *Path
	AsType *Type
}

// A Job is a query and what becomes of its rows.
type Job struct {
	Loc
	Into        *Target // INSERT INTO
	Query       *Query
	EmitChanges bool
	RouteFirst  bool
	Routes      []Route
	OnError     *Policy
	OnLate      *Policy
}

// A Route is one target of ROUTE TO. It has When, Otherwise or neither.
type Route struct {
	Loc
	Target    Target
	When      Expr
	Otherwise bool
}

// A Target is where rows go: either a declared Sink or a Place.
type Target struct {
	Loc
	Sink  *Ident
	Place *Place
}

// A Policy is the part after ON ERROR or ON LATE. Its span starts at ON.
type Policy struct {
	Loc
	Action Action
	Target *Target // for ActionRoute
}

// Action is what a policy does with a row.
type Action string

// The actions.
const (
	ActionFail  Action = "FAIL"
	ActionSkip  Action = "SKIP"
	ActionRoute Action = "ROUTE TO"
)

// Explain is EXPLAIN [ANALYZE] job.
type Explain struct {
	Loc
	Analyze bool
	Job     *Job
}

// Describe is DESCRIBE source.
type Describe struct {
	Loc
	Source Source
}

// Import is IMPORT 'file'.
type Import struct {
	Loc
	Path *String
}

// Show is SHOW followed by any one word, such as STREAMS or FUNCTIONS.
type Show struct {
	Loc
	What Ident
}

// Drop is DROP kind [IF EXISTS] name.
type Drop struct {
	Loc
	Kind     Kind
	IfExists bool
	Name     Ident
}

// Broken stands for a CREATE with a syntax error, which has been reported.
// Uses of its name should draw no further errors.
type Broken struct {
	Loc
	Kind Kind
	Name Ident
}

func (*CreateSource) statement()   {}
func (*CreateSink) statement()     {}
func (*CreateView) statement()     {}
func (*CreatePipeline) statement() {}
func (*Job) statement()            {}
func (*Explain) statement()        {}
func (*Describe) statement()       {}
func (*Import) statement()         {}
func (*Show) statement()           {}
func (*Drop) statement()           {}
func (*Broken) statement()         {}
